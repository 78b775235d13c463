void leaf(void), middle(void);
volatile int calls;

void middle(void) {
    leaf();
    calls++;
}
