import clojure.java.api.Clojure;
import clojure.lang.IFn;

/** Compiles bench.clj and runs it. One unit is one call of its work. */
public final class ClojureWorkload {
    public static void main(String[] args) throws Exception {
        Harness harness = new Harness(args);
        Clojure.var("clojure.core", "load-string").invoke(harness.text("bench.clj"));
        IFn work = Clojure.var("bench", "work");
        Digest digest = new Digest();
        for (long unit = 0; unit < harness.units; unit++) digest.add(work.invoke(unit));
        harness.report("clojure", "results=" + digest.count, digest);
    }
}
