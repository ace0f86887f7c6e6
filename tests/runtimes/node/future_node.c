// Exports what marks a binary as Node.js, with a version of V8 that does not exist.
int v8dbg_off_fp_function = -16;
int major_version __asm__("_ZN2v88internal7Version6major_E") = 99;
int minor_version __asm__("_ZN2v88internal7Version6minor_E") = 1;

int main(void) {
  for (volatile int i = 0; i < 100000000; i++) {
  }
  return 0;
}
