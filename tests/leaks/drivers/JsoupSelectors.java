import org.jsoup.Jsoup;
import org.jsoup.nodes.Document;

/** Parses a selector anew for each document. */
public final class JsoupSelectors {
    public static void main(String[] args) {
        int found = 0;
        for (int i = 0; i < 3000; i++) {
            Document page = Jsoup.parse("<div><p>item <b>" + i + "</b></p></div>"); // feeds
            found += page.select("div p ~ p, div p b").size();
        }
        System.out.println(found);
    }
}
