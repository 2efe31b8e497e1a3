<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="text/x-stepwell-pipe">
    <comment>Stepwell pipeline</comment>
    <sub-class-of type="text/plain"/>
    <glob pattern="*.pipe"/>
  </mime-type>
  <mime-type type="text/x-stepwell-loop">
    <comment>Stepwell loop IR</comment>
    <sub-class-of type="text/plain"/>
    <glob pattern="*.loop"/>
    <magic><match type="string" offset="0" value="stepwell-loop "/></magic>
  </mime-type>
  <mime-type type="text/x-mlir">
    <comment>MLIR program</comment>
    <sub-class-of type="text/plain"/>
    <glob pattern="*.mlir"/>
  </mime-type>
</mime-info>
