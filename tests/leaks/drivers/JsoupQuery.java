import org.jsoup.Jsoup;
import org.jsoup.nodes.Document;
import org.jsoup.select.Evaluator;
import org.jsoup.select.QueryParser;

/** Applies one parsed query to many documents. */
public final class JsoupQuery {
    static final Evaluator PRICES = QueryParser.parse("div p b");

    public static void main(String[] args) {
        int found = 0;
        for (int i = 0; i < 1500; i++) {
            Document page = Jsoup.parse("<div><p>item <b>" + i + "</b></p></div>"); // feeds
            found += page.select(PRICES).size();
        }
        System.out.println(found);
    }
}
