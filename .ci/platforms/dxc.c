// Compiles the HLSL on standard input with dxcompiler.dll, which gets all the arguments.
#include <stdio.h>
#include <windows.h>

// MinGW has no dxcapi.h, so methods are called by their place in the interface.
#define CALL(result, object, place, ...) \
    (*(result(***)())(object))[place](object, ##__VA_ARGS__)
enum { COMPILE = 3, GET_STATUS = 3, GET_ERROR_BUFFER = 5, GET_POINTER = 3, GET_SIZE = 4 };

static const GUID COMPILER =
    {0x73e22d93, 0xe6ce, 0x47f3, {0xb5, 0xbf, 0xf0, 0x66, 0x4f, 0x39, 0xc1, 0xb0}};
static const GUID I_COMPILER_3 =
    {0x228b4687, 0x5a6a, 0x4730, {0x90, 0x0c, 0x97, 0x02, 0xb2, 0x20, 0x3f, 0x54}};
static const GUID I_RESULT =
    {0x58346cda, 0xdde7, 0x4497, {0x94, 0x61, 0x6f, 0x87, 0xaf, 0x5e, 0x06, 0x59}};

int wmain(int count, wchar_t **words) {
    static char text[1 << 26];
    struct { char *text; size_t size; UINT encoding; } source =
        {text, fread(text, 1, sizeof text, stdin), CP_UTF8};
    FARPROC create = GetProcAddress(LoadLibraryA("dxcompiler.dll"), "DxcCreateInstance");
    void *compiler, *result, *errors;
    HRESULT status;
    if (!create || FAILED(create(&COMPILER, &I_COMPILER_3, &compiler)) ||
        FAILED(CALL(HRESULT, compiler, COMPILE, &source, words + 1, count - 1, NULL, &I_RESULT,
                    &result)) ||
        FAILED(CALL(HRESULT, result, GET_STATUS, &status)) ||
        FAILED(CALL(HRESULT, result, GET_ERROR_BUFFER, &errors))) {
        puts("cannot call dxcompiler.dll");
        return 2;
    }
    int size = CALL(size_t, errors, GET_SIZE);
    int length = printf("%.*s", size, CALL(char *, errors, GET_POINTER));
    // wgpu takes any message for a failure.
    return FAILED(status) || length > 0;
}
