// kotlinc inlines `map` before the call of super(), and parks the receiver in a local meanwhile.
open class Path(val steps: List<String>)

class Route(stops: List<Int>, val name: StringBuilder) : Path(stops.map { "stop $it" })

val route = Route(listOf(1, 2), StringBuilder("kept"))

fun main() = println("${route.steps} ${route.name}")
