package com.acme;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CatalogTest {
    private static final Catalog CATALOG = Catalog.withProducts(2000);

    @Test
    void listsPrices() {
        assertEquals(2000 * 30, CATALOG.priceList().length());
    }

    @ParameterizedTest
    @ValueSource(strings = {"-20", "-35", "-99"})
    void findsProducts(String word) {
        assertEquals(11, CATALOG.search(word).size());
    }

    @Test
    void searchesInParallel() {
        IntStream numbers = IntStream.range(200, 300).parallel();
        assertEquals(100, numbers.map(n -> CATALOG.search("-" + n).size()).sum());
    }
}
