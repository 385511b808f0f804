/* Standing between a job and whoever started it, unnoticed.
 *
 * A signal sent to us alone has to be passed on. One sent to the whole process group, as Ctrl-C is,
 * must not be, or the job would get it twice. The two look the same from here, so a second child,
 * the witness, does nothing but collect the signals that reach it: if it got one too, so did the
 * job. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, WITNESS_WAIT_NS = 30000000 };

static void relayed_signals(sigset_t *set) {
    static const int relayed[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,  SIGUSR1, SIGUSR2,  SIGALRM,
                                  SIGABRT, SIGCONT, SIGPROF, SIGWINCH, SIGXCPU, SIGVTALRM};
    sigemptyset(set);
    for (size_t i = 0; i < sizeof relayed / sizeof relayed[0]; i++)
        sigaddset(set, relayed[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(set, number);
}

/* SIGKILL cannot be passed on, and whoever sends it to us means the job. */
static void die_with(pid_t parent) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        raise(SIGKILL);
}

static _Noreturn void be_witness(int line) {
    prctl(PR_SET_NAME, "signal-witness"); /* so that `pkill stepscope` finds only the launcher */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fd != line)
            close(fd);
    for (unsigned char number; read(line, &number, 1) == 1;) {
        sigset_t wanted;
        sigemptyset(&wanted);
        sigaddset(&wanted, number);
        /* It waits a little, for schedulers that signal a job's processes one by one. */
        bool seen = sigtimedwait(&wanted, NULL, &(struct timespec){0, WITNESS_WAIT_NS}) > 0;
        if (write(line, &seen, 1) != 1)
            break;
    }
    _exit(0);
}

static pid_t start_witness(int *line) {
    int ends[2];
    *line = -1;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    pid_t witness = fork();
    close(ends[witness == 0 ? 0 : 1]);
    if (witness == 0)
        be_witness(ends[1]);
    *line = ends[0];
    return witness;
}

static bool reached_group(int line, int number) {
    unsigned char question = (unsigned char)number;
    bool seen = false;
    return line >= 0 && send(line, &question, 1, MSG_NOSIGNAL) == 1 && read(line, &seen, 1) == 1 &&
           seen;
}

/* Gives the job's pid, and whether exec succeeded: a pipe that exec closes says so. */
static pid_t start_job(char **argv, const sigset_t *mask, const struct sigaction *on_child,
                       bool *started) {
    int ends[2];
    pid_t self = getpid();
    pid_t job = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (job <= 0) { /* If we cannot fork, we become the job, and there is no summary. */
        if (job == 0)
            die_with(self);
        sigaction(SIGCHLD, on_child, NULL);
        sigprocmask(SIG_SETMASK, mask, NULL);
        execvp(argv[0], argv);
        int cause = errno;
        cli_fail("cannot run %s: %s", argv[0], strerror(cause));
        if (job == 0 && write(ends[1], "", 1) != 1)
            cause = errno;
        _exit(cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
    }
    char failed;
    close(ends[1]);
    *started = read(ends[0], &failed, 1) == 0;
    close(ends[0]);
    return job;
}

/* Whoever reads the job's output, or writes its input, must see the end when the job closes it. */
static void let_go_of_streams(void) {
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null > STDERR_FILENO) {
        dup2(null, STDIN_FILENO);
        dup2(null, STDOUT_FILENO);
        close(null);
    }
}

int cli_supervise(char **argv, bool *started) {
    sigset_t watched;
    sigset_t mask;
    struct sigaction on_child;
    relayed_signals(&watched);
    sigaddset(&watched, SIGCHLD);
    sigprocmask(SIG_BLOCK, &watched, &mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);
    pid_t job = start_job(argv, &mask, &on_child, started);
    let_go_of_streams();
    int line;
    pid_t witness = start_witness(&line);

    int status = 0;
    while (waitpid(job, &status, WNOHANG) == 0) {
        siginfo_t info;
        int number = sigwaitinfo(&watched, &info);
        if (number <= 0 || number == SIGCHLD)
            continue;
        bool has_it = reached_group(line, number) && getpgid(job) == getpgrp();
        if (!has_it && info.si_pid != job)
            kill(job, number);
    }
    if (witness > 0) {
        kill(witness, SIGKILL);
        waitpid(witness, NULL, 0);
    }
    return status;
}

void cli_exit_like(int status) {
    fflush(NULL);
    if (!WIFSIGNALED(status))
        exit(WEXITSTATUS(status));
    int number = WTERMSIG(status);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    prctl(PR_SET_DUMPABLE, 0); /* Our core dump would replace the job's. */
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    _exit(128 + number);
}
