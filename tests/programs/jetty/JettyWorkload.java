import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.net.HttpURLConnection;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.TreeMap;
import javax.servlet.http.HttpServlet;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.servlet.ServletContextHandler;
import org.eclipse.jetty.servlet.ServletHolder;

/** Serves a word-counting form on loopback. One unit is one request from a client thread. */
public final class JettyWorkload {
    static final class CountWords extends HttpServlet {
        @Override protected void doPost(HttpServletRequest request, HttpServletResponse response)
                throws IOException {
            Map<String, Integer> counts = new TreeMap<>();
            for (String word : request.getParameter("text").split(" ")) {
                counts.merge(word, 1, Integer::sum);
            }
            response.setContentType("text/plain; charset=utf-8");
            PrintWriter page = response.getWriter();
            counts.forEach((word, count) -> page.println(word + " " + count));
        }
    }

    static Digest post(URI address, int unit) throws IOException {
        HttpURLConnection http = (HttpURLConnection) address.toURL().openConnection(Proxy.NO_PROXY);
        http.setDoOutput(true);
        try (OutputStream form = http.getOutputStream()) {
            String text = new Seeded(unit).words(100).replace(' ', '+');
            form.write(("text=" + text).getBytes(StandardCharsets.UTF_8));
        }
        Digest digest = new Digest();
        byte[] buffer = new byte[1024];
        try (InputStream page = http.getInputStream()) {
            for (int n; (n = page.read(buffer)) > 0; ) digest.write(buffer, 0, n);
        }
        return digest;
    }

    public static void main(String[] args) throws Exception {
        Harness harness = new Harness(args);
        Server server = new Server(new InetSocketAddress("127.0.0.1", 0));
        new ServletContextHandler(server, "/").addServlet(new ServletHolder(new CountWords()), "/count");
        server.start();
        try {
            int port = ((ServerConnector) server.getConnectors()[0]).getLocalPort();
            URI address = URI.create("http://127.0.0.1:" + port + "/count");
            Digest digest = harness.parallel(unit -> post(address, unit));
            harness.report("jetty", "bytes=" + digest.count, digest);
        } finally {
            server.stop();
        }
    }
}
