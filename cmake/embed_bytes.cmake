# Writes the bytes of INPUT to OUTPUT as the elements of a C++ array.
file(READ ${INPUT} hex HEX)
string(REGEX REPLACE "(..)" "0x\\1," elements "${hex}")
file(WRITE ${OUTPUT} "${elements}\n")
