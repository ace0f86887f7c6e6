import java.io.InputStream;
import java.lang.management.ManagementFactory;
import java.math.BigInteger;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.Base64;
import java.util.concurrent.ThreadFactory;
import java.util.function.LongSupplier;
import java.util.function.LongUnaryOperator;
import java.util.zip.CRC32;
import javax.crypto.Cipher;
import javax.crypto.spec.SecretKeySpec;

// Work MODE MILLISECONDS: repeats one kind of work, whose stacks are known, for that much of the
// main thread's CPU time. Tests find a line by the comment at its end.
public class Work {
  static volatile long sink;

  static long hot(long state) {
    for (int i = 0; i < 20_000; i++) state = state * 6364136223846793005L + (state >>> 7); // hot
    return state;
  }

  static long middle(long state) {
    return hot(state) + 1; // middle
  }

  static long outer(long state) {
    long next = state + 1; // outer begins
    return middle(next) + 1; // outer
  }

  // So short that most of their time is in prologues, epilogues and dispatch.
  interface Shape { long first(long state); }
  static class A implements Shape { public long first(long state) { return second(state) + 1; } }
  static class B implements Shape { public long first(long state) { return second(state) + 2; } }
  static class C implements Shape { public long first(long state) { return second(state) + 3; } }
  static final Shape[] SHAPES = {new A(), new B(), new C()};

  static long second(long state) { return third(state, 1, 2, 3, 4, 5, 6, 7) + 1; }

  static long third(long a, int b, int c, int d, int e, int f, int g, int h) { return fourth(a) + h; }

  static long fourth(long state) { return state * 31; }

  // Leaves return addresses in the slots that the next frames will not write.
  static long litter(int depth) { return depth == 0 ? sink : litter(depth - 1) + 1; }

  static long calls() {
    long state = sink;
    for (int i = 0; i < 30_000; i++) state = SHAPES[i % 3].first(state + litter(i % 16));
    return state;
  }

  static final byte[] BYTES = new byte[1 << 16];
  static final byte[] COPY = new byte[1 << 16];

  static void copy() { System.arraycopy(BYTES, 0, COPY, 0, BYTES.length); }

  static long checksum() {
    CRC32 crc = new CRC32();
    crc.update(BYTES, 0, 1 << 15);
    return crc.getValue();
  }

  // Asking for two interfaces in turn defeats the JVM's cache of the last answer.
  static int check(Object object) {
    return (object instanceof Comparable ? 1 : 0) + (object instanceof CharSequence ? 1 : 0);
  }

  static final Object[] OBJECTS = {"", new StringBuilder(), 1, new A()};

  static long stubs() {
    long sum = 0;
    for (int i = 0; i < 100; i++) {
      copy();
      sum += checksum();
      for (int j = 0; j < 100; j++) sum += check(OBJECTS[j % 4]);
    }
    return sum;
  }

  // Stubs written by hand, some of which have large frames and a use of their own for rbp.
  static long cryptography() {
    try {
      for (String name : new String[] {"MD5", "SHA-1", "SHA-256", "SHA-512"}) {
        MessageDigest digest = MessageDigest.getInstance(name);
        digest.update(BYTES);
        for (int i = 0; i < 300; i++) sink += digest.digest()[0];
      }
      for (String mode : new String[] {"AES/GCM/NoPadding", "AES/CTR/NoPadding"}) {
        Cipher cipher = Cipher.getInstance(mode);
        cipher.init(Cipher.ENCRYPT_MODE, new SecretKeySpec(new byte[16], "AES"));
        sink += Base64.getDecoder().decode(Base64.getEncoder().encode(cipher.doFinal(BYTES)))[0];
      }
    } catch (GeneralSecurityException problem) {
      throw new AssertionError(problem);
    }
    BigInteger odd = BigInteger.ONE.shiftLeft(1023).add(BigInteger.valueOf(77));
    return BigInteger.TEN.modPow(odd, odd).multiply(odd).longValue();
  }

  static native long down(long state);

  static long up(long state) { return hot(state); }

  static final Object[] KEPT = new Object[1 << 16];

  static long allocate() {
    for (int i = 0; i < 20_000; i++) KEPT[(int) (sink++ * 7919 & 0xffff)] = new long[8 + i % 64];
    return sink;
  }

  static long fail(long state) { throw new IllegalStateException(); }

  static long exceptions() {
    for (int i = 0; i < 500; i++) {
      try {
        fail(i);
      } catch (IllegalStateException expected) {
        sink++;
      }
    }
    return sink;
  }

  static long descend(int depth) { return depth == 0 ? hot(sink) : descend(depth - 1) + 1; }

  static long größe𝒳() { return hot(sink); }

  // Two classes of one shape take turns, so each is likely to get the other's addresses.
  public static class Even implements LongUnaryOperator {
    public long applyAsLong(long state) { return spin(state); }
    static long spin(long state) {
      for (int i = 0; i < 2_000; i++) state = state * 31 + (state >>> 7);
      return state;
    }
  }

  public static class Odds implements LongUnaryOperator {
    public long applyAsLong(long state) { return turn(state); }
    static long turn(long state) {
      for (int i = 0; i < 2_000; i++) state = state * 31 + (state >>> 7);
      return state;
    }
  }

  static LongUnaryOperator load(String name) {
    class Loader extends ClassLoader {
      Class<?> define(byte[] bytes) { return defineClass(name, bytes, 0, bytes.length); }
    }
    try (InputStream file = Work.class.getResourceAsStream(name + ".class")) {
      return (LongUnaryOperator) new Loader().define(file.readAllBytes()).getConstructor().newInstance();
    } catch (Exception problem) {
      throw new AssertionError(problem);
    }
  }

  static void drive(LongUnaryOperator code) {
    for (long end = System.nanoTime() + 60_000_000; System.nanoTime() < end;) sink = code.applyAsLong(sink);
  }

  static void driveEven() { drive(load("Work$Even")); }

  static void driveOdds() { drive(load("Work$Odds")); }

  static long unload() {
    driveEven();
    System.gc();
    System.gc();
    driveOdds();
    System.gc();
    System.gc();
    return sink;
  }

  // Loading a second subclass voids the code of `assume` while it is on the stack.
  static class Base { long value() { return 1; } }
  static class Derived extends Base { long value() { return 2; } }
  static Base base = new Base();

  static long callee(LongSupplier work) { return work.getAsLong(); }

  static long assume(LongSupplier work) { return callee(work) + base.value(); }

  static long voided(long milliseconds) {
    base = new Derived();
    return repeat(milliseconds, () -> hot(sink));
  }

  static void deoptimize(long milliseconds) {
    for (int i = 0; i < 200_000; i++) sink += assume(() -> 1);
    assume(() -> voided(milliseconds));
  }

  static long resumed() {
    Thread.yield();
    return descend(0) + descend(0) + descend(0);
  }

  static long suspend(int depth) { return depth == 0 ? resumed() : suspend(depth - 1) + 1; }

  // By reflection, so that it compiles on 17.
  static void virtualThread(long milliseconds) throws Exception {
    Object builder = Thread.class.getMethod("ofVirtual").invoke(null);
    var factory = (ThreadFactory) Class.forName("java.lang.Thread$Builder").getMethod("factory").invoke(builder);
    long end = System.nanoTime() + milliseconds * 1_000_000;
    Thread thread = factory.newThread(() -> {
      while (System.nanoTime() < end) sink = suspend(100);
    });
    thread.start();
    thread.join();
  }

  static long repeat(long milliseconds, LongSupplier work) {
    var clock = ManagementFactory.getThreadMXBean();
    long end = clock.getCurrentThreadCpuTime() + milliseconds * 1_000_000;
    System.out.println("ready");
    while (clock.getCurrentThreadCpuTime() < end) sink = work.getAsLong();
    return sink;
  }

  public static void main(String[] arguments) throws Exception {
    long milliseconds = Long.parseLong(arguments[1]);
    switch (arguments[0]) {
      case "nested" -> repeat(milliseconds, () -> outer(sink));
      case "calls" -> repeat(milliseconds, Work::calls);
      case "stubs" -> repeat(milliseconds, Work::stubs);
      case "cryptography" -> repeat(milliseconds, Work::cryptography);
      case "allocate" -> repeat(milliseconds, Work::allocate);
      case "exceptions" -> repeat(milliseconds, Work::exceptions);
      case "deep" -> repeat(milliseconds, () -> descend(2_000));
      case "unicode" -> repeat(milliseconds, Work::größe𝒳);
      case "unload" -> repeat(milliseconds, Work::unload);
      case "deoptimize" -> deoptimize(milliseconds);
      case "virtual" -> virtualThread(milliseconds);
      case "halt" -> {
        repeat(milliseconds, () -> outer(sink));
        Runtime.getRuntime().halt(3);
      }
      case "jni" -> {
        System.loadLibrary("work");
        repeat(milliseconds, () -> down(sink));
      }
      case "thread" -> new Thread(() -> repeat(milliseconds, () -> outer(sink)), "worker").start();
      default -> throw new IllegalArgumentException(arguments[0]);
    }
  }
}
