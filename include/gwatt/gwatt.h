/* gwatt's C interface. */
#ifndef GWATT_GWATT_H
#define GWATT_GWATT_H

#define GWATT_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* The library's version, such as "0.1.0". The text is never freed. */
GWATT_API const char* gwatt_version(void);

#ifdef __cplusplus
}
#endif

#endif
