/* A certificate, checked against a run that it covers and one that diverges. If the first byte is odd, the
 * rest gets good checksums first. */
#include "certify/certify.h"
#include "certify/document.h"
#include "tests/fuzz/fuzz.h"

static rc_run *runs[2];
static cJSON *original;

static void prepare(void)
{
    rc_error error;
    FUZZ_REQUIRE(runs[0] = rc_run_open(fuzz_sample("plain").text, &error));
    FUZZ_REQUIRE(runs[1] = rc_run_open(fuzz_sample("scaled").text, &error));
    FUZZ_REQUIRE(original = rc_document_read(fuzz_sample("certificate.json").text, &error));
}

static void make_seeds(void)
{
    static const char rest[] =
        "{\"kind\":\"reprocheck "
        "certificate\",\"digest\":\"xxh3-sum-1024\",\"varied\":{\"cpu\":[{\"value\":\"x\"}]},"
        "\"could_race\":[{\"kernel\":\"k\"}],\"coverage\":{\"unseen_reasons\":[{\"reason\":\"r\",\"count\":1}"
        "]},"
        "\"digests\":{\"steps\":9,\"stride\":10,\"weights\":\"00000000000000000000000000000000\",\"values\":["
        "{"
        "\"place\":\"0000000000000001\",\"ordered\":true,\"digest\":\"00000000000000000000000000000000\"}],"
        "\"by_step\":{\"0\":\"00000000000000000000000000000000\"}}}";
    char *text = cJSON_PrintUnformatted(original);
    fuzz_add_seed("\0", 1, text, strlen(text));
    fuzz_add_seed("\1", 1, text, strlen(text));
    fuzz_add_seed("\1", 1, rest, strlen(rest));
    free(text);
}

static bool write_sealed(const char *path, const char *text, size_t size)
{
    cJSON *document = cJSON_ParseWithLength(text, size);
    bool is_object = cJSON_IsObject(document);
    if (is_object) {
        cJSON_DeleteItemFromObjectCaseSensitive(document, "checksums");
        rc_document_seal(document);
        char *sealed = cJSON_PrintUnformatted(document);
        fuzz_write(path, sealed, strlen(sealed));
        free(sealed);
    }
    cJSON_Delete(document);
    return is_object;
}

static void test(const uint8_t *data, size_t size)
{
    if (!size)
        return;
    rc_path path = fuzz_path("certificate.json");
    bool forged = data[0] & 1 && write_sealed(path.text, (const char *)data + 1, size - 1);
    if (!forged)
        fuzz_write(path.text, data + 1, size - 1);
    rc_error error;
    rc_certificate certificate;
    bool good = rc_certificate_read(&certificate, path.text, &error);
    for (int i = 0; good && i < 2; i++) {
        rc_finding finding;
        FUZZ_REQUIRE(rc_certificate_verify(&certificate, runs[i], &finding, &error));
        FUZZ_REQUIRE(forged || finding.verdict == (i ? RC_DIVERGED : RC_IDENTICAL));
        fuzz_report(&finding);
        rc_finding_clear(&finding);
    }
    rc_certificate_clear(&certificate);
}

const fuzz_target fuzz_certificate = {"certificate", prepare, make_seeds, test};
