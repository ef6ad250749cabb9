#include "hotspan-collect/owner.h"

#include <fcntl.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/quantity.h"

static bool id_in(const char *variable, int64_t *id)
{
    struct error ignored;
    const char *text = getenv(variable);
    return text && quantity_parse_integer(text, 0, UINT32_MAX - 1, id, &ignored);
}

static bool lists_member(char *members, const char *user)
{
    for (const char *member; (member = strsep(&members, ","));)
        if (strcmp(member, user) == 0)
            return true;
    return false;
}

/* From the file and not through getgrouplist, which a static program cannot call. */
static void add_groups_of(const char *user, struct group_list *groups)
{
    struct buffer text = {0};
    file_read(AT_FDCWD, "/etc/group", 1 << 24, &text);
    char *lines = buffer_text(&text);
    for (char *line; (line = strsep(&lines, "\n"));) {
        strsep(&line, ":");
        strsep(&line, ":");
        const char *gid = strsep(&line, ":");
        if (gid && line && lists_member(line, user))
            array_push(groups, (gid_t)strtoul(gid, NULL, 10));
    }
    buffer_free(&text);
}

void owner_detect(struct owner *owner)
{
    int64_t uid, gid;
    *owner = (struct owner){0};
    if (geteuid() != 0 || !id_in("SUDO_UID", &uid) || !id_in("SUDO_GID", &gid) || !uid)
        return;
    owner->uid = (uid_t)uid;
    owner->gid = (gid_t)gid;
    const char *user = getenv("SUDO_USER");
    if (user && *user)
        add_groups_of(user, &owner->groups);
    int count = getgroups(0, NULL);
    array_resize(&owner->root_groups, count > 0 ? (size_t)count : 0);
    if (getgroups((int)owner->root_groups.count, owner->root_groups.items) < 0)
        owner->root_groups.count = 0;
}

void owner_free(struct owner *owner)
{
    array_free(&owner->groups);
    array_free(&owner->root_groups);
}

/* glibc's setgroups would change every thread. */
static void become(uid_t uid, gid_t gid, const struct group_list *groups)
{
    syscall(SYS_setgroups, groups->count, groups->items);
    setfsgid(gid);
    setfsuid(uid);
}

void owner_enter(const struct owner *owner)
{
    if (owner->uid)
        become(owner->uid, owner->gid, &owner->groups);
}

void owner_leave(const struct owner *owner)
{
    if (owner->uid)
        become(geteuid(), getegid(), &owner->root_groups);
}
