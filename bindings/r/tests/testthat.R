library(testthat)
library(rootward)

test_check("rootward")
