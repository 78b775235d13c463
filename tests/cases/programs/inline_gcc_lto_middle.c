void leaf(void);
volatile int calls;

void middle(void) {
    leaf();
    calls++;
}
