// A service that keeps at most a twentieth of a CPU busy, for ever.
public class Catalog {
  static long state = 1;

  static void lookUp() {
    final long end = System.nanoTime() + 2_000_000;
    while (System.nanoTime() < end) {
      for (int i = 0; i < 1000; i++) state = state * 6364136223846793005L + (state >>> 7);
    }
  }

  public static void main(String[] args) throws InterruptedException {
    System.out.println("ready");
    for (;; Thread.sleep(37)) lookUp();
  }
}
