"""Small Callgrind files, written from a description of their functions."""


def write_profile(path, functions, header="cmd: ./p", events="Ir"):
    """`functions` maps "object|file|name", or just a name, to (self cost, {callee: calls}).

    Callees come after their callers, and each call of one function costs the same.
    """

    def place(key):
        return key.split("|") if "|" in key else ["/build/p", "/build/p.c", key]

    calls_to = {key: sum(made.get(key, 0) for _, made in functions.values()) for key in functions}
    inclusive, blocks = {}, []
    for line, (key, (own, made)) in reversed(list(enumerate(functions.items(), 1))):
        block = "ob={}\nfl={}\nfn={}\n".format(*place(key)) + f"{line * 10} {own}\n"
        inclusive[key] = own
        for callee, calls in made.items():
            cost = inclusive[callee] * calls // calls_to[callee]
            block += "cob={}\ncfi={}\ncfn={}\n".format(*place(callee))
            block += f"calls={calls} 1\n{line * 10 + 1} {cost}\n"
            inclusive[key] += cost
        blocks.append(block)
    path.write_text(f"# callgrind format\n{header}\nevents: {events}\n" + "".join(blocks[::-1]))
    return path
