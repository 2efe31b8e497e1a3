stepwell_python_test(cli)
