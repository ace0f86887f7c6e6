import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import jdk.jfr.Event;
import jdk.jfr.Name;
import jdk.jfr.Recording;

/** Records itself into the file named by its argument, in several chunks. */
public class Events {
  @Name("shop.Order")
  static class Order extends Event {
    String customer = "Zoë";
    double price = 1.5;
  }

  static final Object LOCK = new Object();
  static volatile Object sink;

  static void deep(int depth) {
    if (depth > 0) {
      deep(depth - 1);
    } else {
      new Order().commit();
    }
  }

  static void work() {
    for (int round = 0; round < 8; round++) {
      synchronized (LOCK) {
        for (int i = 0; i < 400; i++) sink = new long[500];
        for (long i = 0, sum = 0; i < 2_000_000; i++) if ((sum += i * i % 7) < 0) sink = null;
        LockSupport.parkNanos(LOCK, 2_000_000);
      }
    }
    deep(100);
  }

  public static void main(String[] arguments) throws Exception {
    try (Recording recording = new Recording()) {
      recording.enable("jdk.ExecutionSample").withPeriod(Duration.ofMillis(10));
      recording.enable("jdk.CPULoad").withPeriod(Duration.ofMillis(50));
      for (String name : new String[] {"ObjectAllocationSample", "ObjectAllocationInNewTLAB",
               "JavaMonitorEnter", "ThreadPark", "FileWrite"}) {
        recording.enable("jdk." + name).withStackTrace().withoutThreshold();
      }
      recording.start();
      for (int chunk = 0; chunk < 2; chunk++) {
        Thread other = new Thread(Events::work, "作業-🧵");
        other.start();
        work();
        other.join();
        Files.writeString(Path.of(arguments[0] + ".txt"), "text");
        try (Recording rotation = new Recording()) {
          rotation.start();
        }
      }
      recording.stop();
      recording.dump(Path.of(arguments[0]));
    }
  }
}
