// A library that calls its own function once while it is being loaded.
volatile long last;

__attribute__((noipa)) long discount(long price) { return last = price / 10; }

__attribute__((constructor)) static void set_up(void) { last = discount(100); }
