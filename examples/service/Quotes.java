import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.StringReader;
import java.net.HttpURLConnection;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import javax.xml.parsers.DocumentBuilderFactory;
import org.w3c.dom.Element;
import org.w3c.dom.NodeList;
import org.xml.sax.InputSource;

/**
 * A web service that quotes prices. It reads its settings, parses a catalogue and warms a cache.
 * Then it serves requests from a client of its own, on the loopback address.
 *
 * <p>The catalogue and the cache are large, and healthy. But it leaks: a quote is reserved until
 * the customer answers, and only an acceptance releases it.
 */
public final class Quotes {
    static final String SETTINGS = "products=4000\ncached.descriptions=1000\nworkers=2\n";

    static final class Product {
        final String name;
        final int cents;

        Product(Element entry) {
            name = entry.getAttribute("name");
            cents = Integer.parseInt(entry.getAttribute("cents"));
        }
    }

    final Map<Integer, Product> catalog = new HashMap<>();
    final Map<Integer, String> descriptions;
    final Map<String, String> reserved = new ConcurrentHashMap<>();

    Quotes(Properties settings) throws Exception {
        int cached = Integer.parseInt(settings.getProperty("cached.descriptions"));
        descriptions = new LinkedHashMap<Integer, String>(16, 0.75f, true) {
            @Override
            protected boolean removeEldestEntry(Map.Entry<Integer, String> eldest) {
                return size() > cached;
            }
        };
        String xml = catalogAsXml(Integer.parseInt(settings.getProperty("products")));
        NodeList entries = DocumentBuilderFactory.newInstance().newDocumentBuilder()
                .parse(new InputSource(new StringReader(xml))).getElementsByTagName("product");
        for (int id = 0, count = entries.getLength(); id < count; id++) {
            catalog.put(id, new Product((Element) entries.item(id)));
        }
        for (int id = 0; id < cached; id++) describe(id);
    }

    static String catalogAsXml(int products) {
        StringBuilder xml = new StringBuilder("<catalog>");
        for (int id = 0; id < products; id++) {
            xml.append("<product name='product " + id + "' cents='" + (100 + id * 37 % 9900) + "'/>");
        }
        return xml.append("</catalog>").toString();
    }

    synchronized String describe(int id) {
        Product product = catalog.get(id);
        return descriptions.computeIfAbsent(
                id, key -> String.format("%-40s %8.2f", product.name, product.cents / 100.0));
    }

    /** Answers /quote/ORDER/PRODUCT,PRODUCT,... */
    void quote(HttpExchange exchange) throws IOException {
        String[] path = exchange.getRequestURI().getPath().split("/");
        List<String> rows = new ArrayList<>();
        for (String id : path[3].split(",")) rows.add(describe(Integer.parseInt(id)));
        String quote = String.join("\n", rows);
        reserved.put(path[2], quote);
        reply(exchange, quote);
    }

    /** Answers /answer/ORDER/accept and /answer/ORDER/decline. */
    void answer(HttpExchange exchange) throws IOException {
        String[] path = exchange.getRequestURI().getPath().split("/");
        if (path[3].equals("accept")) reserved.remove(path[2]);
        reply(exchange, "thank you");
    }

    static void reply(HttpExchange exchange, String text) throws IOException {
        byte[] body = text.getBytes(StandardCharsets.UTF_8);
        exchange.sendResponseHeaders(200, body.length);
        try (OutputStream out = exchange.getResponseBody()) {
            out.write(body);
        }
    }

    static long countLines(String url) throws IOException {
        HttpURLConnection connection =
                (HttpURLConnection) URI.create(url).toURL().openConnection(Proxy.NO_PROXY);
        try (BufferedReader in = new BufferedReader(
                new InputStreamReader(connection.getInputStream(), StandardCharsets.UTF_8))) {
            return in.lines().count();
        }
    }

    static long shop(String address, int orders, int products) throws IOException {
        Random random = new Random(1);
        long quoted = 0;
        for (int order = 0; order < orders; order++) {
            String basket = "" + random.nextInt(products);
            for (int item = 1; item < 10; item++) basket += "," + random.nextInt(products);
            quoted += countLines(address + "/quote/" + order + "/" + basket);
            countLines(address + "/answer/" + order + (random.nextBoolean() ? "/accept" : "/decline"));
        }
        return quoted;
    }

    public static void main(String[] args) throws Exception {
        int orders = args.length > 0 ? Integer.parseInt(args[0]) : 2_000;
        Properties settings = new Properties();
        settings.load(new StringReader(SETTINGS));
        Quotes service = new Quotes(settings);

        // Otherwise each small reply waits for the acknowledgement of its headers.
        System.setProperty("sun.net.httpserver.nodelay", "true");
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        ExecutorService workers =
                Executors.newFixedThreadPool(Integer.parseInt(settings.getProperty("workers")));
        server.createContext("/quote", service::quote);
        server.createContext("/answer", service::answer);
        server.setExecutor(workers);
        server.start();
        try {
            String address = "http://127.0.0.1:" + server.getAddress().getPort();
            long quoted = shop(address, orders, service.catalog.size());
            System.out.println(orders + " orders, " + quoted + " products quoted");
        } finally {
            server.stop(0);
            workers.shutdown();
        }
    }
}
