import org.jruby.embed.LocalContextScope;
import org.jruby.embed.ScriptingContainer;

/** Runs bench.rb with invokedynamic on. One unit is one call of its work. */
public final class JrubyWorkload {
    public static void main(String[] args) throws Exception {
        Harness harness = new Harness(args);
        ScriptingContainer ruby = new ScriptingContainer(LocalContextScope.SINGLETHREAD);
        Object bench = ruby.runScriptlet(harness.text("bench.rb"));
        Digest digest = new Digest();
        for (int unit = 0; unit < harness.units; unit++) {
            digest.add(ruby.callMethod(bench, "work", unit, String.class));
        }
        harness.report("jruby", "results=" + digest.count, digest);
    }
}
