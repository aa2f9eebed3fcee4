#include "engine/arch/x86/isa/decode.h"

#include <string.h>

enum { MAX_LENGTH = 15, REX_B = 1, REX_X = 2, REX_R = 4 };

static const uint8_t one_byte_kinds[256] = {
    [0x70 ... 0x7f] = KIND_BRANCH,
    [0xc2] = KIND_RETURN_POP,
    [0xc3] = KIND_RETURN,
    [0xca] = KIND_REFUSED,
    [0xcb] = KIND_REFUSED,
    [0xcc] = KIND_BREAKPOINT,
    [0xcf] = KIND_REFUSED,
    [0xe0 ... 0xe3] = KIND_FIXED_BRANCH,
    [0xe8] = KIND_CALL,
    [0xe9] = KIND_JUMP,
    [0xeb] = KIND_JUMP,
    [0xf1] = KIND_BREAKPOINT,
    [0xf4] = KIND_FAULTING,
};

static const uint8_t two_byte_kinds[256] = {
    [0x05] = KIND_SYSCALL,         [0x0b] = KIND_FAULTING, [0x34] = KIND_REFUSED,
    [0x80 ... 0x8f] = KIND_BRANCH, [0xa2] = KIND_CPUID,    [0xa9] = KIND_REFUSED,
    [0xb5] = KIND_REFUSED,         [0xb9] = KIND_FAULTING, [0xff] = KIND_FAULTING,
};

/* By the reg field of opcode FF. */
static const uint8_t group_5_kinds[8] = {
    [2] = KIND_CALL_INDIRECT, [3] = KIND_REFUSED, [4] = KIND_JUMP_INDIRECT, [5] = KIND_REFUSED};

/* Four rotations of rdi that add up to nothing, and then rbx, rcx or rdx exchanged with itself. */
static bool is_client_request(const uint8_t *bytes) {
    static const uint8_t start[CLIENT_REQUEST_LENGTH - 1] = {0x48, 0xc1, 0xc7, 3,    0x48, 0xc1,
                                                             0xc7, 13,   0x48, 0xc1, 0xc7, 61,
                                                             0x48, 0xc1, 0xc7, 51,   0x48, 0x87};
    uint8_t modrm = bytes[sizeof start];
    return memcmp(bytes, start, sizeof start) == 0 &&
           (modrm == 0xdb || modrm == 0xc9 || modrm == 0xd2);
}

static bool take_prefix(struct instruction *in, uint8_t byte) {
    switch (byte) {
    case 0x66:
        return in->has_66 = true;
    case 0x67:
        return in->has_67 = true;
    case 0xf0:
        return in->has_lock = true;
    case 0xf2:
    case 0xf3:
        in->repeat = byte == 0xf3 ? REPEAT_F3 : REPEAT_F2;
        return true;
    case PREFIX_FS:
    case PREFIX_GS:
        in->segment = byte;
        return true;
    default:
        return (byte & 0xe7) == 0x26; /* the other segments, which mean nothing */
    }
}

struct scan {
    unsigned at, rex, page;
};

static void scan_legacy(struct instruction *in, struct scan *s) {
    const uint8_t *bytes = in->bytes;
    if (bytes[s->at] == 0x0f) {
        s->at++;
        in->map = bytes[s->at] == 0x38 ? 2 : bytes[s->at] == 0x3a ? 3 : 1;
        s->at += in->map > 1;
    }
    in->w = s->rex & 8;
    s->page = legacy_page(in->map, in->repeat, in->has_66, in->w);
}

/* False for a map that we do not know, such as those of APX. */
static bool scan_vector(struct instruction *in, struct scan *s) {
    const uint8_t *prefix = in->bytes + s->at;
    bool is_short = prefix[0] == 0xc5, is_evex = prefix[0] == 0x62;
    uint8_t last = prefix[is_short ? 1 : 2];
    in->extension_at = (uint8_t)s->at;
    in->encoding = is_evex ? ENCODING_EVEX : ENCODING_VEX;
    in->map = is_short ? 1 : prefix[1] & (is_evex ? 0x0f : 0x1f);
    in->w = !is_short && last >> 7;
    in->vvvv = ~last >> 3 & 15;
    s->rex = ~prefix[1] >> 5 & (is_short ? REX_R : 7);
    s->at += 3 - is_short + is_evex;
    if (in->map == 0 || in->map == 4 || in->map > (is_evex ? 6 : 3))
        return false;
    s->page = is_evex ? evex_page(in->map, last & 3, in->w, prefix[3] >> 5 & 3, prefix[3] >> 4 & 1)
                      : vex_page(in->map, last & 3, in->w, last >> 2 & 1);
    return !is_evex || (last & 4);
}

/* Enough flags to be safe whatever the instruction does with its operands. */
enum {
    UNLISTED_FLAGS = FORM_VALID | FORM_MODRM | FORM_REG_GPR | FORM_RM_GPR | FORM_VVVV_GPR |
                     FORM_READS_FLAGS | FORM_LOADS | FORM_WRITES_REG | FORM_WRITES_UNNAMED,
    UNKNOWN_SIZE = -1,
};

/* A vector instruction's length follows from its map, opcode and ModRM byte, whatever else its
 * prefix says. By the architecture's rule, map 3 always has an immediate byte and map 2 never. In
 * the others, only the opcode's listed forms can tell. */
static int vector_immediate_size(unsigned map, unsigned opcode) {
    if (map == 2 || map == 3)
        return map == 3;
    int size = UNKNOWN_SIZE;
    for (unsigned page = LEGACY_PAGES; page < FORM_PAGES; page++) {
        for (unsigned i = 0; i < 16 && vector_page_map(page) == map; i++) {
            const struct form *form = &forms[form_groups[form_pages[page][opcode]][i]];
            if (!form->flags)
                continue;
            if (!(form->flags & FORM_MODRM) || (size >= 0 && size != form->immediate_size))
                return UNKNOWN_SIZE;
            size = form->immediate_size;
        }
    }
    return size;
}

/* A vector instruction that the tables lack can still be copied, if its length is certain. */
static struct form unlisted_form(const struct instruction *in) {
    int immediate_size = vector_immediate_size(in->map, in->opcode);
    if (immediate_size == UNKNOWN_SIZE)
        return (struct form){0};
    return (struct form){.flags = UNLISTED_FLAGS,
                         .memory_size = 16,
                         .immediate_size = (uint8_t)immediate_size,
                         .disp8_scale = 1};
}

bool instruction_is_unlisted(const struct instruction *in) {
    return in->form.flags == UNLISTED_FLAGS;
}

/* For a size of 1 or 4, without a branch. Any other gives 0. */
static int32_t signed_at(const uint8_t *bytes, unsigned size) {
    int32_t value;
    memcpy(&value, bytes, sizeof value);
    return (value & -(int32_t)(size == 4)) | ((int8_t)value & -(int32_t)(size == 1));
}

static void scan_modrm(struct instruction *in, struct scan *s) {
    unsigned modrm = in->bytes[s->at++], mod = modrm >> 6, base = modrm & 7;
    in->reg = (modrm >> 3 & 7) | (s->rex & REX_R) << 1;
    if (mod == 3) {
        in->rm = base | (s->rex & REX_B) << 3;
        return;
    }
    in->has_memory = true;
    in->is_rip_relative = mod == 0 && base == RBP;
    if (base == RSP) {
        unsigned sib = in->bytes[s->at++], index = (sib >> 3 & 7) | (s->rex & REX_X) << 2;
        in->index = index == RSP && !(in->form.flags & FORM_VSIB) ? NO_GPR : index;
        in->scale_log2 = sib >> 6;
        base = sib & 7;
    }
    bool has_base = mod != 0 || base != RBP;
    if (has_base)
        in->base = base | (s->rex & REX_B) << 3;
    unsigned size = mod == 1 ? 1 : mod == 2 || !has_base ? 4 : 0;
    in->displacement_at = (uint8_t)s->at;
    in->displacement_size = (uint8_t)size;
    s->at += size;
}

static uint16_t named_registers(const struct instruction *in, unsigned rex) {
    unsigned flags = in->form.flags, used = 1U << in->base;
    used |= (flags & FORM_VSIB) ? 0 : 1U << in->index;
    used |= (flags & FORM_REG_GPR) ? 1U << in->reg : 0;
    used |= (flags & FORM_RM_GPR) ? 1U << in->rm : 0;
    used |= (flags & FORM_VVVV_GPR) ? 1U << in->vvvv : 0;
    used |= (flags & FORM_OPCODE_GPR) ? 1U << ((in->opcode & 7) | (rex & REX_B) << 3) : 0;
    return (uint16_t)used;
}

static bool is_string(uint8_t opcode) {
    return opcode >= 0xa4 && opcode <= 0xaf && opcode != 0xa8 && opcode != 0xa9;
}

static uint8_t one_byte_kind(const struct instruction *in) {
    uint8_t modrm = in->bytes[in->modrm_at];
    switch (in->opcode) {
    case 0xff:
        return group_5_kinds[in->reg & 7];
    case 0xc1:
        return modrm == 0xc7 && is_client_request(in->bytes) ? KIND_CLIENT_REQUEST : KIND_PLAIN;
    case 0xc7:
        return modrm == 0xf8 ? KIND_XBEGIN : KIND_PLAIN;
    case OPCODE_INTERRUPT:
        return modrm == 3 ? KIND_BREAKPOINT : modrm == 0x80 ? KIND_SYSCALL : KIND_PLAIN;
    case 0x8e:
        return (in->reg & 7) == 5 ? KIND_REFUSED : KIND_PLAIN;
    case 0x8f:
        return in->reg & 7 ? KIND_INVALID : KIND_PLAIN; /* XOP */
    default:
        return in->repeat && is_string(in->opcode) ? KIND_REP_STRING : one_byte_kinds[in->opcode];
    }
}

static uint8_t two_byte_kind(const struct instruction *in) {
    if (in->opcode == 0xae && in->repeat == REPEAT_F3 && !in->has_memory && (in->reg & 5) == 1)
        return KIND_GS_BASE;
    if (in->opcode == 0xc7 && !in->repeat && !in->has_memory && (in->reg & 6) == 6)
        return KIND_RANDOM;
    if (in->opcode == 0x01 && in->bytes[in->modrm_at] == 0xd0)
        return KIND_XGETBV;
    return two_byte_kinds[in->opcode];
}

static uint8_t kind_of(const struct instruction *in) {
    if (in->segment == PREFIX_GS && in->map == 0 &&
        (is_string(in->opcode) || in->opcode == 0xd7 || (in->opcode & 0xfc) == 0xa0))
        return KIND_REFUSED;
    if (in->segment == PREFIX_GS && (in->form.flags & FORM_VSIB))
        return KIND_REFUSED;
    if (in->encoding != ENCODING_LEGACY || in->map > 1)
        return KIND_PLAIN;
    return in->map ? two_byte_kind(in) : one_byte_kind(in);
}

static bool scan_instruction(struct instruction *in) {
    struct scan s = {0};
    for (; s.at < MAX_LENGTH - 1; s.at++) {
        uint8_t byte = in->bytes[s.at];
        if ((byte & 0xf0) == 0x40)
            s.rex = byte;
        else if (take_prefix(in, byte))
            s.rex = 0;
        else
            break;
    }
    in->extension_at = (uint8_t)(s.at - (s.rex != 0));
    uint8_t first = in->bytes[s.at];
    if (first != 0xc4 && first != 0xc5 && first != 0x62)
        scan_legacy(in, &s);
    else if (s.rex || !scan_vector(in, &s))
        return false;
    in->opcode = in->bytes[s.at++];
    in->modrm_at = (uint8_t)s.at;
    unsigned modrm = in->bytes[s.at];
    in->form =
        forms[form_groups[form_pages[s.page][in->opcode]][8 * (modrm >= 0xc0) + (modrm >> 3 & 7)]];
    if (!in->form.flags && in->encoding != ENCODING_LEGACY)
        in->form = unlisted_form(in);
    if (in->form.flags & FORM_MODRM)
        scan_modrm(in, &s);
    else if (in->has_67 && in->form.immediate_size == 8 && (in->opcode & 0xfc) == 0xa0)
        in->form.immediate_size = 4;
    in->length = (uint8_t)(s.at + in->form.immediate_size);
    in->named = named_registers(in, s.rex);
    in->mode = in->named >> R10 & (MODE_GUEST_R10 | MODE_GUEST_R11);
    return in->form.flags && in->length <= MAX_LENGTH;
}

static void scan_shape(struct instruction *in) {
    in->length = 1;
    in->encoding = ENCODING_LEGACY;
    in->map = in->repeat = in->segment = in->scale_log2 = 0;
    in->displacement_at = in->displacement_size = 0;
    in->has_66 = in->has_67 = in->has_lock = in->has_memory = in->is_rip_relative = false;
    in->reg = in->rm = in->vvvv = in->base = in->index = NO_GPR;
    in->kind = scan_instruction(in) ? kind_of(in) : KIND_INVALID;
    if (in->kind == KIND_CLIENT_REQUEST)
        in->length = CLIENT_REQUEST_LENGTH;
}

/* Compilers use a few thousand beginnings over and over, so their shapes are remembered. Scanning
 * one costs several mispredicted branches, and was a third of the time spent on cold code. */
enum {
    SHAPE_AT = offsetof(struct instruction, form),
    SHAPE_SIZE = offsetof(struct instruction, displacement) - SHAPE_AT,
    REMEMBERED_BITS = 11,
};

static struct remembered {
    uint64_t key; /* the deciding bytes, under a 1 bit */
    uint8_t shape[SHAPE_SIZE];
} remembered[1 << REMEMBERED_BITS];

/* By 0F and opcode: whether a ModRM byte has been seen to follow. */
static bool takes_modrm[2][256];

/* How many bytes decide the shape, for an instruction with no prefix but REX. */
static unsigned deciding_length(uint64_t bytes) {
    unsigned has_rex = (bytes & 0xf0) == 0x40;
    bytes >>= 8 * has_rex;
    unsigned map = (uint8_t)bytes == 0x0f;
    bytes >>= 8 * map;
    unsigned modrm = bytes >> 8 & 0xff, has_modrm = takes_modrm[map][(uint8_t)bytes];
    return has_rex + map + 1 + has_modrm + (has_modrm & ((modrm & 7) == RSP) & (modrm < 0xc0));
}

static bool can_remember(const struct instruction *in, unsigned length) {
    if (in->kind >= KIND_CLIENT_REQUEST || in->encoding != ENCODING_LEGACY || in->map > 1 ||
        in->extension_at || (in->map == 0 && in->opcode == OPCODE_INTERRUPT) ||
        (in->opcode == 0xc1 && in->rm == RDI)) /* as a client request starts */
        return false;
    takes_modrm[in->map][in->opcode] |= (in->form.flags & FORM_MODRM) != 0;
    return length >= (unsigned)in->length - in->form.immediate_size - in->displacement_size;
}

static void find_shape(struct instruction *in) {
    uint64_t first;
    memcpy(&first, in->bytes, sizeof first);
    unsigned length = deciding_length(first);
    uint64_t top = (uint64_t)1 << 8 * length, key = (first & (top - 1)) | top;
    struct remembered *entry = &remembered[key * 0x9e3779b97f4a7c15U >> (64 - REMEMBERED_BITS)];
    if (entry->key == key) {
        memcpy((char *)in + SHAPE_AT, entry->shape, SHAPE_SIZE);
        return;
    }
    scan_shape(in);
    if (can_remember(in, length)) {
        entry->key = key;
        memcpy(entry->shape, (char *)in + SHAPE_AT, SHAPE_SIZE);
    }
}

int32_t instruction_immediate(const struct instruction *in) {
    return signed_at(in->bytes + in->length - in->form.immediate_size, in->form.immediate_size);
}

struct form_work instruction_work(const struct instruction *in) {
    struct form_work work = form_work[in->form.work];
    return work.idle_rms >> (in->rm & 7) & 1 ? form_work[0] : work;
}

void decode(struct instruction *in, uint64_t pc, size_t available) {
    in->pc = pc;
    if (available >= sizeof in->bytes) {
        memcpy(in->bytes, (const void *)pc, sizeof in->bytes);
    } else {
        memset(in->bytes, 0, sizeof in->bytes);
        memcpy(in->bytes, (const void *)pc, available);
    }
    find_shape(in);
    if (in->length > available)
        in->kind = KIND_TRUNCATED;
    if (in->has_memory) {
        unsigned size = in->displacement_size;
        in->displacement = signed_at(in->bytes + in->displacement_at, size) *
                           (size == 1 ? in->form.disp8_scale : 1);
        in->address = instruction_end(in) + (uint64_t)(int64_t)in->displacement;
        in->address &= in->has_67 ? UINT32_MAX : UINT64_MAX;
    } else if (in->kind != KIND_PLAIN && in->kind < KIND_REFUSED) {
        in->address = instruction_end(in) + (int64_t)instruction_immediate(in);
    }
}

bool instruction_is_short_on_amd(const struct instruction *in) {
    return in->has_66 && !in->w && in->encoding == ENCODING_LEGACY &&
           (in->map == 1 ? (in->opcode & 0xf0) == 0x80
                         : in->map == 0 && (in->opcode & 0xfe) == 0xe8);
}

const char *decode_refusal(const struct instruction *in) {
    if (instruction_is_short_on_amd(in))
        return "a jump or call instruction with a 16-bit displacement";
    if (in->segment == PREFIX_GS)
        return "a string, gather or 64-bit-address instruction through the gs segment";
    if (in->map == 1 && in->opcode == 0x34)
        return "sysenter";
    if (in->map == 1 || in->opcode == 0x8e)
        return "a load of the gs selector";
    return in->opcode == 0xcf ? "iret" : "a far jump, call or return";
}

bool instruction_loads_sp(const struct instruction *in) {
    if (in->encoding != ENCODING_LEGACY || in->map != 0)
        return false;
    return (in->opcode == 0x8b && in->reg == RSP && in->rm != RBP) ||
           (in->opcode == 0x89 && in->rm == RSP && in->reg != RBP) ||
           (in->opcode == 0x87 && (in->reg == RSP || in->rm == RSP));
}
