/* A USDT probe that is passed only while a tracer has raised its semaphore. */
#define _SDT_HAS_SEMAPHORES 1 /* NOLINT: the header's name */
#include <stdio.h>
#include <sys/sdt.h>

__attribute__((section(".probes"))) volatile unsigned short shop_audit_semaphore;

int main(void) {
    for (int i = 0; i < 10; i++)
        if (shop_audit_semaphore)
            STAP_PROBE1(shop, audit, i);
    printf("%d\n", shop_audit_semaphore);
}
