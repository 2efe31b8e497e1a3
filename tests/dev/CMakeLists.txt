stepwell_python_test(dev)
stepwell_python_test(tidy)
stepwell_python_test(namesakes)
