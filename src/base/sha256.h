/* SHA-256 (FIPS 180-4). Here so that libtilegym depends on the C library alone. */
#ifndef TILEGYM_BASE_SHA256_H
#define TILEGYM_BASE_SHA256_H

#include <stddef.h>
#include <stdint.h>

enum { TGI_SHA256_DIGITS = 64 };

typedef struct tgi_sha256 {
    uint32_t state[8];
    uint64_t length;
    unsigned char block[64];
} tgi_sha256;

tgi_sha256 tgi_sha256_start(void);
void tgi_sha256_add(tgi_sha256 *hash, const void *data, size_t size);
/* Writes the digest in hexadecimal, and a zero. */
void tgi_sha256_finish(tgi_sha256 *hash, char digest[TGI_SHA256_DIGITS + 1]);

#endif
