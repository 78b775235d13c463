# Turns the help of perch, or of one of its commands, into the man page `page`.

function roff(text) {
    gsub(/\\/, "\\\\e", text)
    gsub(/-/, "\\-", text)
    return "\\&" text
}

# An indented line is a flag or a command, two or more blanks, and what it does.
function item(line,    term) {
    sub(/^ +/, "", line)
    match(line, /  +/)
    term = substr(line, 1, RSTART - 1)
    if (page == "perch")
        term = ".BR perch\\-" term " (1)"
    else
        term = ".B " roff(term)
    return ".TP\n" term "\n" roff(substr(line, RSTART + RLENGTH)) "\n"
}

sub(/^usage: /, "") { usage = $0; next }
/^ / { items = items item($0); next }
/./ { prose = prose roff($0) "\n"; if (!summary) summary = $0 }

END {
    if (page == "perch")
        summary = "Profile programs on Linux"
    sub(/\.$/, "", summary)
    printf ".TH %s 1 \"\" \"%s\"\n", toupper(page), version
    printf ".SH NAME\n%s \\- %s\n", page, roff(summary)
    printf ".SH SYNOPSIS\n%s\n", roff(usage)
    printf ".SH DESCRIPTION\n%s", prose
    if (items)
        printf ".SH %s\n%s", page == "perch" ? "COMMANDS" : "FLAGS", items
    print ".SH SEE ALSO"
    if (page != "perch")
        print ".BR perch (1).\n.PP"
    print "The manual is in\n.I share/doc/perch\nunder the prefix where perch is installed."
}
