# Gadgets are templates over a builder, so this layer is all headers.
add_library(cuzk_gadgets INTERFACE)
target_link_libraries(cuzk_gadgets INTERFACE cuzk_r1cs)
cuzk_test(gadgets SOURCES gadgets_test.cc USES cuzk_gadgets)
