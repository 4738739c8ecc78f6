package qtrtrace;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * Makes each JUnit 5 test a span, named as {@code com.acme.CartTest.addsAnItem}, with its
 * {@code @BeforeEach} and {@code @AfterEach} methods. JUnit finds it if {@code
 * junit.jupiter.extensions.autodetection.enabled} is true.
 */
public final class QtrExtension implements BeforeEachCallback, AfterEachCallback {
    private static final String ALL_THREADS = "qtrtrace.allThreads";
    private static final String PARALLEL = "junit.jupiter.execution.parallel.enabled";

    // JUnit's own store would allocate within the span.
    private final Map<ExtensionContext, Qtr.Span[]> running = new ConcurrentHashMap<>();

    @Override
    public void beforeEach(ExtensionContext context) {
        if (!Qtr.isAttached()) return;
        String testClass = context.getRequiredTestClass().getName();
        String name = testClass + "." + context.getRequiredTestMethod().getName();
        // Tests that run side by side would be charged with each other's objects.
        boolean allThreads = flag(context, ALL_THREADS, !flag(context, PARALLEL, false));
        Qtr.Span[] slot = new Qtr.Span[1];
        running.put(context, slot);
        slot[0] = allThreads ? Qtr.spanAllThreads(name) : Qtr.span(name);
    }

    @Override
    public void afterEach(ExtensionContext context) {
        // JUnit calls this even if an earlier extension failed and beforeEach was skipped.
        Qtr.Span[] slot = running.remove(context);
        if (slot != null) slot[0].close();
    }

    private static boolean flag(ExtensionContext context, String key, boolean otherwise) {
        String value = context.getConfigurationParameter(key).orElse(null);
        return value == null ? otherwise : Boolean.parseBoolean(value.trim());
    }
}
