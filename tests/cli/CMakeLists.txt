stepwell_python_test(cli)
stepwell_python_test(limits)
