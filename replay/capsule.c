#include "replay/capsule.h"

#include "base/words.h"
#include "replay/description.h"
#include "replay/runner.h"

#include <inttypes.h>
#include <stdio.h>

/* An empty file of this name says that this user saved the capsule. */
static rc_path mark_of(const rc_sha256 *checksum)
{
    char digits[2 * sizeof *checksum + 1];
    for (size_t i = 0; i < sizeof *checksum; i++)
        snprintf(digits + 2 * i, 3, "%02x", checksum->bytes[i]);
    rc_path folder = rc_state_folder("capsules");
    return *folder.text ? rc_path_format("%s/%s", folder.text, digits) : folder;
}

void rc_capsule_list(const rc_replay *replay, rc_members *members)
{
    for (int side = 0; side < 2; side++) {
        rc_strings names = {0};
        rc_tree_list(replay->kernels[side], &names);
        for (size_t i = 0; i < names.count; i++)
            if (strcmp(names.items[i], "results") != 0 && strcmp(names.items[i], RC_PLAN_LAUNCHES) != 0)
                RC_PUSH(members,
                        (rc_member){rc_string_format("%s/%s", rc_side_name(side), names.items[i]),
                                    rc_string_format("%s/%s", replay->kernels[side], names.items[i])});
        rc_strings_clear(&names);
    }
}

static char *encode_manifest(const rc_subject *subject, const cJSON *finding)
{
    cJSON *manifest = cJSON_CreateObject();
    for (int side = 0; side < 2; side++) {
        cJSON *item = cJSON_AddObjectToObject(manifest, rc_side_name(side));
        cJSON_AddStringToObject(item, "run", subject->names[side]);
        cJSON_AddStringToObject(item, "digest", rc_words_format("%016" PRIx64, subject->digests[side]).text);
    }
    cJSON_AddBoolToObject(manifest, "same_operator", subject->same_operator);
    cJSON_AddBoolToObject(manifest, "atomic", subject->atomic);
    cJSON_AddItemToObject(manifest, "finding", cJSON_Duplicate(finding, true));
    char *text = cJSON_Print(manifest);
    cJSON_Delete(manifest);
    if (!text)
        rc_memory_exhausted();
    return text;
}

bool rc_capsule_save(const char *path, const rc_replay *replay, const cJSON *finding, rc_error *error)
{
    rc_members members = {0};
    RC_PUSH(&members, (rc_member){rc_string_copy(RC_CAPSULE_MANIFEST),
                                  rc_string_format("%s/" RC_CAPSULE_MANIFEST, replay->scratch)});
    rc_capsule_list(replay, &members);
    char *manifest = encode_manifest(&replay->subject, finding);
    rc_sha256 checksum;
    rc_error unmarked; /* then it takes --trust */
    bool saved = rc_file_write(members.items[0].path, manifest, strlen(manifest), error) &&
                 rc_archive_write(path, &members, &checksum, error);
    if (saved && rc_tree_make(rc_state_folder("capsules").text, 0700, &unmarked))
        rc_file_write(mark_of(&checksum).text, "", 0, &unmarked);
    free(manifest);
    rc_members_clear(&members);
    return saved;
}

static bool was_captured_in_pytorch(const char *folder)
{
    rc_error ignored; /* the runner reports it */
    cJSON *described = rc_description_read(folder, RC_CAPSULE_KERNEL, &ignored);
    bool is_pytorch = strcmp(rc_description_text(described, "front_end"), "pytorch") == 0;
    cJSON_Delete(described);
    return is_pytorch;
}

static bool read_manifest(rc_capsule *capsule, rc_replay *replay, rc_error *error)
{
    if (!(capsule->manifest = rc_description_read(replay->scratch, RC_CAPSULE_MANIFEST, error)))
        return false;
    capsule->finding = cJSON_GetObjectItem(capsule->manifest, "finding");
    for (int side = 0; side < 2; side++) {
        const cJSON *item = cJSON_GetObjectItem(capsule->manifest, rc_side_name(side));
        replay->subject.names[side] = rc_description_text(item, "run");
        replay->subject.digests[side] = strtoull(rc_description_text(item, "digest"), NULL, 16);
        replay->kernels[side] = rc_string_format("%s/%s", replay->scratch, rc_side_name(side));
    }
    replay->subject.same_operator = cJSON_IsTrue(cJSON_GetObjectItem(capsule->manifest, "same_operator"));
    replay->subject.atomic = cJSON_IsTrue(cJSON_GetObjectItem(capsule->manifest, "atomic"));
    const cJSON *line, *first = cJSON_GetObjectItem(capsule->finding, "first");
    rc_origin *origin = &capsule->origin;
    while (origin->cause < RC_CAUSE_UNKNOWN &&
           strcmp(rc_cause_name(origin->cause), rc_description_text(first, "cause")) != 0)
        origin->cause++;
    origin->remedy = rc_string_copy(rc_description_text(first, "remedy"));
    origin->in_pytorch = was_captured_in_pytorch(replay->kernels[0]);
    const cJSON *evidence = cJSON_GetObjectItem(first, "evidence");
    cJSON_ArrayForEach (line, evidence)
        if (cJSON_IsString(line))
            RC_PUSH(&origin->evidence, rc_string_copy(line->valuestring));
    return cJSON_IsObject(first) || RC_FAIL(error, "its " RC_CAPSULE_MANIFEST " names no kernel");
}

static bool refuse(const char *path, const rc_runner runners[2], rc_error *error)
{
    return RC_FAIL(
        error,
        "you did not save the capsule '%s' here, and it holds code, so it is run only with --trust. "
        "It would run %.300s, and %.300s",
        path, runners[0].summary, runners[1].summary);
}

/* Nothing but the descriptions is unpacked until the capsule may be run. */
static bool run(const rc_archive *archive, const rc_replay_options *options, rc_capsule *capsule,
                rc_replay *replay, rc_error *error)
{
    bool own = rc_file_size(mark_of(&archive->checksum).text) >= 0;
    rc_repeats repeats = rc_replay_repeats(options, capsule->origin.cause);
    rc_runner runners[2] = {0};
    rc_error why;
    bool ready = rc_runner_init(&runners[0], options->host, replay->kernels[0], repeats, own, &why) &&
                 rc_runner_init(&runners[1], options->host, replay->kernels[1], repeats, own, &why);
    bool unpacked = ready && (own || options->trust || refuse(archive->path, runners, error)) &&
                    rc_archive_unpack(archive, RC_UNPACK_REST, replay->scratch, error);
    bool good = unpacked && rc_runner_run(&runners[0], &why) && rc_runner_run(&runners[1], &why) &&
                rc_replay_measure(replay, &capsule->origin, &why);
    if (!ready || (unpacked && !good))
        rc_error_set(error, "cannot run the capsule '%s': %s", archive->path, why.message);
    if (good)
        replay->judged = rc_judge(&replay->measurement, NULL, NULL);
    rc_runner_clear(&runners[0]);
    rc_runner_clear(&runners[1]);
    return good;
}

bool rc_capsule_replay(const char *path, const rc_replay_options *options, rc_capsule *capsule,
                       rc_replay *replay, rc_error *error)
{
    *capsule = (rc_capsule){0};
    *replay = (rc_replay){0};
    rc_archive archive;
    rc_error why;
    bool good = rc_archive_open(&archive, path, error) && (replay->scratch = rc_tree_make_scratch(error)) &&
                rc_archive_unpack(&archive, RC_UNPACK_DESCRIPTIONS, replay->scratch, error) &&
                (read_manifest(capsule, replay, &why) ||
                 RC_FAIL(error, "the capsule '%s' is damaged: %s", path, why.message)) &&
                run(&archive, options, capsule, replay, error);
    rc_archive_close(&archive);
    return good;
}

void rc_capsule_clear(rc_capsule *capsule)
{
    cJSON_Delete(capsule->manifest);
    rc_origin_clear(&capsule->origin);
    *capsule = (rc_capsule){0};
}
