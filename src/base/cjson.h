/* The functions of cJSON that json.c calls: X(result, name, parameters). */
#ifndef TILEGYM_BASE_CJSON_H
#define TILEGYM_BASE_CJSON_H

#define TGI_CJSON_FUNCTIONS(X)                                                                               \
    X(tgi_json *, ParseWithLengthOpts, (const char *text, size_t size, const char **end, int whole))         \
    X(void, Delete, (tgi_json *))                                                                            \
    X(int, IsBool, (const tgi_json *))                                                                       \
    X(int, IsTrue, (const tgi_json *))                                                                       \
    X(int, IsNumber, (const tgi_json *))                                                                     \
    X(int, IsString, (const tgi_json *))                                                                     \
    X(int, IsArray, (const tgi_json *))                                                                      \
    X(int, IsObject, (const tgi_json *))                                                                     \
    X(double, GetNumberValue, (const tgi_json *))                                                            \
    X(char *, GetStringValue, (const tgi_json *))                                                            \
    X(int, GetArraySize, (const tgi_json *))                                                                 \
    X(tgi_json *, GetArrayItem, (const tgi_json *, int index))                                               \
    X(tgi_json *, DetachItemFromArray, (tgi_json *, int index))                                              \
    X(tgi_json *, GetObjectItemCaseSensitive, (const tgi_json *, const char *key))                           \
    X(tgi_json *, CreateObjectReference, (const tgi_json *first_member))                                     \
    X(char *, PrintUnformatted, (const tgi_json *))                                                          \
    X(void, free, (void *))

#endif
