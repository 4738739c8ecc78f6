package generated;

/** An exception that allocates nothing but itself. */
public final class Failure extends Throwable {
  public Failure() {
    super(null, null, false, false);
  }
}
