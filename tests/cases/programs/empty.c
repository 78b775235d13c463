void nothing(void) {
}
void nought(void) {
}
