import one.jfr.JfrReader;

/** Reads every sample of a recording with async-profiler's reader, and does nothing with them. */
public class ReadJfr {
  public static void main(String[] arguments) throws Exception {
    long events = 0;
    try (JfrReader reader = new JfrReader(arguments[0])) {
      while (reader.readEvent() != null) events++;
    }
    System.out.println(events);
  }
}
