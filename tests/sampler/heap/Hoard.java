/** Keeps the given megabytes, and ends with its input, or after the given milliseconds. */
public class Hoard {
  static byte[][] kept;

  public static void main(String[] arguments) throws Exception {
    kept = new byte[Integer.parseInt(arguments[0]) * 100][10_000];
    System.out.println("ready");
    if (arguments.length > 1) {
      Thread.sleep(Long.parseLong(arguments[1]));
    } else {
      System.in.read();
    }
  }
}
