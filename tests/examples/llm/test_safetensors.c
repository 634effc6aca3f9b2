#include "folder/safetensors.h"
#include "tiny_model.h"

#include <criterion/criterion.h>
#include <string.h>

static char file[1024];

static span make_file(const char *header, size_t data_bytes) {
    uint64_t length = strlen(header);
    memcpy(file, &length, sizeof length);
    with_double_quotes(memcpy(file + sizeof length, header, length + 1));
    return (span){file, sizeof length + length + data_bytes};
}

static void expect_refusal(span contents, const char *reason) {
    safetensors parsed;
    cr_expect_not(safetensors_parse(contents, &parsed), "accepted, despite \"%s\"", reason);
    cr_expect(strstr(failure(), reason), "no \"%s\" in \"%s\"", reason, failure());
    safetensors_free(&parsed);
}

#define TENSOR(name, shape, offsets)                                                                         \
    "'" name "':{'dtype':'BF16','shape':" shape ",'data_offsets':" offsets "}"
#define TWO "{'__metadata__':{}," TENSOR("a", "[2,3]", "[2,14]") "," TENSOR("b", "[]", "[0,2]") "}  "

Test(safetensors, finds_each_tensor_in_place) {
    span contents = make_file(TWO, 14);
    safetensors parsed;
    cr_assert(safetensors_parse(contents, &parsed), "%s", failure());
    const stored_tensor *a = safetensors_find(&parsed, "a");
    cr_expect(a->dtype == TG_BF16 && a->rank == 2 && a->shape[0] == 2 && a->shape[1] == 3);
    cr_expect(a->bytes.size == 12 && a->bytes.at == contents.at + contents.size - 12);
    cr_expect_null(safetensors_find(&parsed, "c"));
    safetensors_free(&parsed);
}

Test(safetensors, a_file_cut_anywhere_says_so) {
    for (span contents = make_file(TWO, 14); contents.size-- > 0;)
        expect_refusal(contents, "cut off");
}

Test(safetensors, inconsistent_headers_are_refused) {
    expect_refusal((span){"<!DOCTYPE html>", 15}, "no safetensors file");
    expect_refusal(make_file("{'a':", 0), "invalid JSON");
    expect_refusal(make_file("[]", 0), "expected a JSON object");
    expect_refusal(make_file(TWO, 15), "1 bytes follow");
    expect_refusal(make_file("{" TENSOR("a", "[3]", "[0,4]") "}", 4),
                   "tensor a: it has 4 bytes, but its shape and type need 6");
    expect_refusal(make_file("{" TENSOR("a", "[-1]", "[0,2]") "}", 2), "extent 0");
    expect_refusal(make_file("{" TENSOR("a", "[4294967296,4294967296]", "[0,0]") "}", 0), "too large");
    expect_refusal(make_file("{" TENSOR("a", "[1,1,1,1,1,1,1,1,1]", "[0,2]") "}", 2), "at most 8");
    expect_refusal(make_file("{" TENSOR("a", "[1]", "[2,0]") "}", 2), "data_offsets");
    expect_refusal(make_file("{" TENSOR("a", "[1]", "[2,4]") "}", 4), "leaves a gap");
    expect_refusal(make_file("{" TENSOR("a", "[2]", "[0,4]") "," TENSOR("b", "[1]", "[2,4]") "}", 4),
                   "overlaps");
    expect_refusal(make_file("{" TENSOR("a", "[1]", "[0,2]") "," TENSOR("a", "[1]", "[2,4]") "}", 4),
                   "two tensors are named a");
}
