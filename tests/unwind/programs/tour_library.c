int in_library(int (*callback)(int), int value) { return callback(value) + callback(value + 1); }
