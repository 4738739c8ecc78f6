import qtrtrace.Qtr;

/** The program behind v2_late.qtr, which was recorded with --paused --span Golden.main. */
public class GoldenLate {
  public static void main(String[] args) {
    Golden.main(args);
    Qtr.start();
    try (Qtr.Span round = Qtr.spanAllThreads("round")) {
      Golden.main(args);
      Qtr.mark("done");
    }
    Qtr.stop();
  }
}
