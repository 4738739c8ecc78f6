package com.acme;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Products and their prices. */
public final class Catalog {
    private final Map<String, Integer> cents = new TreeMap<>();

    public static Catalog withProducts(int count) {
        Catalog catalog = new Catalog();
        for (int i = 0; i < count; i++) catalog.cents.put("product-" + i, 100 + i);
        return catalog;
    }

    public List<String> search(String word) {
        List<String> found = new ArrayList<>();
        for (String name : cents.keySet()) {
            if (name.contains(word)) found.add(name);
        }
        return found;
    }

    public String priceList() {
        StringBuilder text = new StringBuilder();
        cents.forEach((name, price) -> text.append(String.format("%-20s %8d\n", name, price)));
        return text.toString();
    }
}
