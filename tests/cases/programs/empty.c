void nothing(void), nought(void);

void nothing(void) {
}
void nought(void) {
}
