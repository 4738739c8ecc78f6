/** The main thread joins each virtual thread just as it is being mounted; both store to it. */
public class Joins {
  public static void main(String[] args) throws InterruptedException {
    for (int i = 0; i < 300; i++) Thread.startVirtualThread(Thread::yield).join();
  }
}
