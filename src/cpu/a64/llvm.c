#include "cpu/a64/llvm.h"

#include "base/alloc.h"

#include <dlfcn.h>
#include <stdio.h>

enum { OLDEST_VERSION = 14, NEWEST_VERSION = 40, OPTION_HEX_IMMEDIATES = 2 };

/* Later versions take "+all". */
static const char oldest_features[] =
    "+v9.3a,+aes,+sha2,+sha3,+sm4,+fullfp16,+fp16fml,+f32mm,+f64mm,+ls64,+mte,+rand,+spe,+tme,+"
    "sve2,"
    "+sve2-aes,+sve2-bitperm,+sve2-sha3,+sve2-sm4,+sme,+sme-f64,+sme-i64";

/* The functions are those of llvm-c/Disassembler.h, which LLVM keeps stable. packaging/toolchain.sh
 * names them too. */
static struct {
    bool was_sought;
    void *context;
    size_t (*disassemble)(void *context, const uint8_t *bytes, uint64_t size, uint64_t address,
                          char *text, size_t text_size);
} llvm;

static void start(void *library, int version) {
    static const char *const parts[] = {"LLVMInitializeAArch64TargetInfo",
                                        "LLVMInitializeAArch64TargetMC",
                                        "LLVMInitializeAArch64Disassembler"};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        void (*initialize)(void) = dlsym(library, parts[i]);
        if (!initialize)
            return;
        initialize();
    }
    void *(*create)(const char *triple, const char *cpu, const char *features, void *, int, void *,
                    void *) = dlsym(library, "LLVMCreateDisasmCPUFeatures");
    int (*set_options)(void *, uint64_t) = dlsym(library, "LLVMSetDisasmOptions");
    llvm.disassemble = dlsym(library, "LLVMDisasmInstruction");
    if (!create || !set_options || !llvm.disassemble)
        return;
    const char *features = version == OLDEST_VERSION ? oldest_features : "+all";
    llvm.context = create("aarch64-linux-gnu", "", features, NULL, 0, NULL, NULL);
    if (llvm.context)
        set_options(llvm.context, OPTION_HEX_IMMEDIATES);
}

/* Only the first library is tried: two versions in one process clash. */
static void load_newest(void) {
    /* The tarball's own; the name since LLVM 18; Debian's before that; Red Hat's. */
    static const char *const names[][2] = {{"libLLVM-aarch64.so.", ""},
                                           {"libLLVM.so.", ".1"},
                                           {"libLLVM-", ".so.1"},
                                           {"libLLVM-", ".so"}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        for (int version = NEWEST_VERSION; version >= OLDEST_VERSION; version--) {
            char name[32];
            snprintf(name, sizeof name, "%s%d%s", names[i][0], version, names[i][1]);
            void *library = dlopen(name, RTLD_LAZY);
            if (library) {
                start(library, version);
                return;
            }
        }
}

bool llvm_load(void) {
    if (!llvm.was_sought)
        load_newest();
    llvm.was_sought = true;
    return llvm.context != NULL;
}

bool llvm_disassemble(const uint8_t *bytes, char *text, size_t size) {
    return llvm.disassemble(llvm.context, bytes, 4, 0, text, size) != 0;
}
