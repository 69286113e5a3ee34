// What the `windows` suite needs from inside Windows: process trees, and a client of its own for the pipe.
#include <windows.h>

#include <aclapi.h>
#include <fcntl.h>
#include <io.h>
#include <sddl.h>
#include <stdio.h>

static char buffer[1 << 20];

static void must(BOOL succeeded) {
    if (!succeeded) {
        fprintf(stderr, "probe: error %lu\n", GetLastError());
        exit(1);
    }
}

static HANDLE start(char *line, DWORD flags) {
    STARTUPINFOA startup = {.cb = sizeof startup};
    PROCESS_INFORMATION started;
    must(CreateProcessA(NULL, line, NULL, NULL, TRUE, flags, NULL, NULL, &startup, &started));
    return started.hProcess;
}

static HANDLE start_self(const char *mode, const char *tag, DWORD flags) {
    sprintf(buffer, "probe.exe %s %s", mode, tag);
    return start(buffer, flags);
}

static HANDLE create_pipe(const char *name, DWORD mode) {
    return CreateNamedPipeA(name, mode, 0, PIPE_UNLIMITED_INSTANCES, 0, 0, 0, NULL);
}

static HANDLE open_pipe(const char *name) {
    must(WaitNamedPipeA(name, 5000));
    HANDLE pipe = CreateFileA(name, GENERIC_READ | GENERIC_WRITE, 0, NULL, OPEN_EXISTING, 0, NULL);
    must(pipe != INVALID_HANDLE_VALUE);
    return pipe;
}

static void put(HANDLE pipe, const char *bytes, DWORD length) {
    must(WriteFile(pipe, bytes, length, &length, NULL));
}

// Reads exactly that many bytes into the buffer, and returns them as a big-endian number.
static DWORD take(HANDLE pipe, DWORD length) {
    DWORD number = 0;
    must(length <= sizeof buffer);
    for (DWORD at = 0, got; at < length; at += got) must(ReadFile(pipe, buffer + at, length - at, &got, NULL));
    for (DWORD at = 0; at < length; at++) number = number << 8 | (BYTE)buffer[at];
    return number;
}

// Sends one short message, and prints the reply.
static void websocket(HANDLE pipe, const char *message) {
    const char *upgrade = "GET /rpc HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
                          "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n";
    put(pipe, upgrade, strlen(upgrade));
    for (DWORD last = 0; last != 0x0D0A0D0A;) last = last << 8 | take(pipe, 1);
    const char masked_text[6] = {0x81, 0x80 | strlen(message)};
    put(pipe, masked_text, sizeof masked_text);
    put(pipe, message, strlen(message));
    DWORD length = take(pipe, 2) & 0x7F;
    if (length >= 126) length = take(pipe, length == 126 ? 2 : 8);
    take(pipe, length);
    fwrite(buffer, 1, length, stdout);
}

int main(int count, char **words) {
    must(count > 2);
    const char *mode = words[1], *subject = words[2];
    _setmode(0, _O_BINARY);
    _setmode(1, _O_BINARY);
    if (!strcmp(mode, "sleep")) {
        Sleep(INFINITE);
    } else if (!strcmp(mode, "leave")) {
        // An orphan, with no console or group in common with us.
        start_self("sleep", subject, DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP);
    } else if (!strcmp(mode, "tree")) {
        WaitForSingleObject(start_self("leave", subject, 0), INFINITE);
        HANDLE child = start_self("sleep", subject, 0);
        puts("started");
        fflush(stdout);
        WaitForSingleObject(child, INFINITE);
    } else if (!strcmp(mode, "rights")) {
        const DWORD parts = OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION;
        PSECURITY_DESCRIPTOR rights;
        char *text;
        must(!GetSecurityInfo(open_pipe(subject), SE_KERNEL_OBJECT, parts, NULL, NULL, NULL, NULL, &rights));
        must(ConvertSecurityDescriptorToStringSecurityDescriptorA(rights, SDDL_REVISION_1, parts, &text, NULL));
        puts(text);
    } else if (!strcmp(mode, "talk")) {
        HANDLE pipe = open_pipe(subject);
        put(pipe, buffer, fread(buffer, 1, sizeof buffer, stdin));
        for (DWORD got; ReadFile(pipe, buffer, sizeof buffer, &got, NULL);) fwrite(buffer, 1, got, stdout);
    } else if (!strcmp(mode, "websocket")) {
        websocket(open_pipe(subject), words[3]);
    } else if (!strcmp(mode, "exclusive")) {
        // Succeeds if the system gives a name's first instance only once.
        const DWORD first = PIPE_ACCESS_DUPLEX | FILE_FLAG_FIRST_PIPE_INSTANCE;
        must(create_pipe(subject, first) != INVALID_HANDLE_VALUE);
        return create_pipe(subject, first) != INVALID_HANDLE_VALUE;
    } else {
        // Holds the pipe's name while a command line runs, which is ended if it takes too long.
        must(!strcmp(mode, "hold"));
        must(create_pipe(subject, PIPE_ACCESS_DUPLEX) != INVALID_HANDLE_VALUE);
        HANDLE child = start(words[3], 0);
        if (WaitForSingleObject(child, 20000) == WAIT_TIMEOUT) must(TerminateProcess(child, 1));
    }
    return 0;
}
