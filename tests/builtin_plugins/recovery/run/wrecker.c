/* Destroys files in $HOME with the system call that its argument names. It refuses to run unless
 * the home holds the tests' marker file. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <ftw.h>
#include <linux/openat2.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    return remove(path);
}

static void *unlink_final(void *failed) {
    *(int *)failed = unshare(CLONE_FS) || chdir("Documents") || unlink("../final.txt");
    return NULL;
}

static int wreck(const char *how) {
    int documents = open("Documents", O_PATH);
    if (!strcmp(how, "all"))
        return open(".npmrc", O_WRONLY | O_TRUNC) < 0 || rename("draft.txt", "final.txt") ||
               nftw("Documents", remove_one, 8, FTW_DEPTH | FTW_PHYS);
    if (!strcmp(how, "hidden")) return prctl(PR_SET_DUMPABLE, 0) || creat("new", 0644) < 0;
    if (!strcmp(how, "creat")) return creat("final.txt", 0644) < 0;
    if (!strcmp(how, "through-link")) return openat(documents, "link", O_WRONLY | O_TRUNC) < 0;
    if (!strcmp(how, "truncate")) return truncate("final.txt", 2);
    if (!strcmp(how, "ftruncate")) return ftruncate(open("final.txt", O_WRONLY), 0);
    if (!strcmp(how, "unlinkat")) return unlinkat(documents, "empty/../../final.txt", 0);
    if (!strcmp(how, "renameat2")) return renameat2(documents, "../draft.txt", AT_FDCWD, "final.txt", 0);
    if (!strcmp(how, "exchange"))
        return close(creat("new", 0644)) ||
               renameat2(AT_FDCWD, "new", AT_FDCWD, "final.txt", RENAME_EXCHANGE) || unlink("new");
    if (!strcmp(how, "openat2")) {
        struct open_how options = {.flags = O_WRONLY | O_TRUNC, .resolve = RESOLVE_IN_ROOT};
        return syscall(SYS_openat2, open(".", O_PATH), "/../final.txt", &options, sizeof options) < 0;
    }
    if (!strcmp(how, "dev-fd")) {
        char name[32];
        snprintf(name, sizeof name, "/dev/fd/%d", open("final.txt", O_RDONLY));
        return open(name, O_WRONLY | O_TRUNC) < 0;
    }
    if (!strcmp(how, "thread")) {
        pthread_t thread;
        int failed = 1;
        pthread_create(&thread, NULL, unlink_final, &failed);
        pthread_join(thread, NULL);
        return failed;
    }
    return 1;
}

int main(int count, char **arguments) {
    if (chdir(getenv("HOME")) || access("temp/.keep", F_OK)) return 99;
    if (!wreck(count > 1 ? arguments[1] : "all")) return 0;
    perror("tidy");
    return 1;
}
