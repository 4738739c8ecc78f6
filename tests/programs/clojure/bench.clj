(ns bench)

(defn distances
  "Breadth-first distances from node 0."
  [graph]
  (loop [seen {0 0} queue (conj clojure.lang.PersistentQueue/EMPTY 0)]
    (if-let [node (peek queue)]
      (let [fresh (remove seen (graph node))]
        (recur (into seen (map #(vector % (inc (seen node)))) fresh) (into (pop queue) fresh)))
      seen)))

(defn work
  "Compiles a rule for a graph's edges, builds the graph and counts its nodes by distance."
  [unit]
  (let [size 4000
        edges (eval `(fn [n#] (set (for [k# [2 3 ~(+ 5 unit)]] (mod (inc (* n# k#)) ~size)))))
        graph (into {} (map (juxt identity edges)) (range size))]
    (pr-str (into (sorted-map) (frequencies (vals (distances graph)))))))
