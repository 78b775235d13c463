#include "analysis/wait_reasons.h"

#include "base/macros.h"
#include "base/text.h"

/* A library's wrappers lie no deeper than this, inlined ones included. */
enum { MOST_USER_FRAMES = 10 };

struct clue {
    enum wait_reason reason;
    const char *words; /* a list; a function's name has one of them in it */
};

/* The strongest first. A fault may read a disk, and sending a file may too. File systems wait in
 * many ways of their own, so their names count only when nothing else does. */
static const struct clue KERNEL_CLUES[] = {
    {WAIT_STOPPED, "do_signal_stop,ptrace_stop,do_freezer_trap,__refrigerator"},
    {WAIT_PAGE_FAULT, "page_fault,handle_mm_fault,do_user_addr_fault,do_mem_abort"},
    {WAIT_FUTEX, "futex"},
    {WAIT_DISK, "io_schedule,balance_dirty_pages,submit_bio_wait,vfs_fsync,do_fsync,sync_inodes"},
    {WAIT_LOCK, "rwsem_down,__mutex_lock,locks_lock_inode_wait,flock_lock_inode,fcntl_setlk,"
                "sys_flock,semtimedop"},
    {WAIT_POLL, "ep_poll,epoll_wait,epoll_pwait,do_sys_poll,do_select,io_cqring_wait"},
    {WAIT_PIPE, "pipe_read,pipe_write,pipe_wait,fifo_open,wait_for_partner,tty_read,tty_write,"
                "eventfd_read"},
    {WAIT_NETWORK, "sk_wait,sk_stream_wait,skb_wait,unix_,tcp_,udp_,inet_,sock_,sys_accept,"
                   "sys_connect,sys_recv,sys_send"},
    {WAIT_SLEEP, "nanosleep,timerfd_read"},
    {WAIT_CHILD, "kernel_wait,sys_wait,vfork"},
    {WAIT_SIGNAL, "sigtimedwait,sigsuspend,sys_pause,signalfd_read"},
    {WAIT_DISK,
     "jbd2_,ext4_,xfs_,xlog_,btrfs_,f2fs_,zfs_,nfs_,fuse_,blk_,blkdev_,iomap_,folio_wait,"
     "wait_on_page,wait_on_buffer,getevents"},
};

/* These tell apart what waits on a futex. */
static const struct clue USER_CLUES[] = {
    {WAIT_LOCK, "lll_lock_wait,pthread_mutex_,pthread_rwlock_,take_gil,ObjectMonitor::enter,"
                "Mutex::lock,Mutex>::lock,RwLock::,runtime.lock"},
    {WAIT_CHILD, "pthread_join,pthread_clockjoin,pthread_timedjoin"},
    {WAIT_CONDITION, "pthread_cond_,pthread_barrier_,Condvar,Parker::park,thread::park,"
                     "runtime.notesleep,runtime.notetsleep,gomp_barrier,gomp_team_barrier"},
};

/* Without the kernel's part, the innermost function may still name the system call. */
static const struct clue CALL_CLUES[] = {
    {WAIT_FUTEX, "futex,lll_lock_wait"}, {WAIT_POLL, "poll,select"},
    {WAIT_SLEEP, "nanosleep"},           {WAIT_NETWORK, "accept,connect,recv,sendto,sendmsg"},
    {WAIT_DISK, "fsync,fdatasync"},      {WAIT_CHILD, "wait4,waitid,waitpid"},
};

const char *wait_reason_name(enum wait_reason reason) {
    static const char *const names[WAIT_REASON_COUNT] = {
        "unknown", "lock",  "lock",     "condition", "disk",       "network",
        "pipe",    "sleep", "poll",     "child",     "page fault", "signal",
        "stopped", "other", "runnable", "preempted", "running"};
    return names[reason < WAIT_REASON_COUNT ? reason : WAIT_UNKNOWN];
}

static bool has_word(const char *function, const char *words) {
    size_t length = strlen(function);
    for (struct span word; text_next_item(&words, ',', &word);)
        if (memmem(function, length, word.start, word.length))
            return true;
    return false;
}

/* Ranks count from 1. */
static uint8_t strongest(const struct clue *clues, size_t count, uint8_t rank,
                         const char *function) {
    for (size_t i = 0; i < (rank ? rank - 1U : count); i++)
        if (has_word(function, clues[i].words))
            return (uint8_t)(i + 1);
    return rank;
}

bool wait_clues_add(struct wait_clues *clues, const char *function, bool is_kernel) {
    clues->has_kernel_names |= function && is_kernel;
    if (function && is_kernel)
        clues->kernel = strongest(KERNEL_CLUES, COUNT_OF(KERNEL_CLUES), clues->kernel, function);
    else if (function)
        clues->user = strongest(USER_CLUES, COUNT_OF(USER_CLUES), clues->user, function);
    if (function && !is_kernel && !clues->user_frames)
        clues->call = strongest(CALL_CLUES, COUNT_OF(CALL_CLUES), 0, function);
    return is_kernel || ++clues->user_frames < MOST_USER_FRAMES;
}

static enum wait_reason kernel_reason(const struct wait_clues *clues) {
    if (clues->kernel)
        return KERNEL_CLUES[clues->kernel - 1].reason;
    return clues->has_kernel_names ? WAIT_OTHER : WAIT_UNKNOWN;
}

bool wait_clues_allow_futex(const struct wait_clues *clues) {
    return kernel_reason(clues) == WAIT_FUTEX || kernel_reason(clues) == WAIT_UNKNOWN;
}

enum wait_reason wait_clues_reason(const struct wait_clues *clues, enum wait_reason known) {
    if (!wait_clues_allow_futex(clues))
        return kernel_reason(clues);
    enum wait_reason reason = known ? known : kernel_reason(clues);
    if (reason == WAIT_UNKNOWN && clues->call)
        reason = CALL_CLUES[clues->call - 1].reason;
    return reason == WAIT_FUTEX && clues->user ? USER_CLUES[clues->user - 1].reason : reason;
}

bool is_interrupt_entry(const char *function) {
    return has_word(function, "asm_sysvec_,asm_common_interrupt,asm_exc_nmi,ret_from_intr,"
                              "apic_timer_interrupt,fred_entry_from,el0_irq,el1_irq,_64_irq");
}

bool runs_own_soft_interrupt(const char *function) {
    return has_word(function, "local_bh_enable,ksoftirqd");
}
