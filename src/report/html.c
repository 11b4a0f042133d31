#include "report/html.h"

#include "base/text.h"

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'";

static const char styles[] =
    "body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff;\n"
    "  max-width: 62rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }\n"
    "h1 { font-size: 1.5rem } h2 { font-size: 1.15rem; margin-top: 2rem }\n"
    ".verdict { border-left: 6px solid; border-radius: 4px; padding: .1rem 1rem }\n"
    ".verdict h2 { margin: .7rem 0 0 } .verdict p, .verdict ul { margin: .4rem 0 .7rem }\n"
    ".good { border-color: #1a7f4b; background: #ecf8f1 }\n"
    ".doubtful { border-color: #b7791f; background: #fdf6e4 }\n"
    ".bad { border-color: #c0362c; background: #fdeeec }\n"
    ".note, figcaption, dt { color: #566070; font-size: .85rem }\n"
    "dl { display: flex; flex-wrap: wrap; gap: .5rem 1.3rem }\n"
    "dd { margin: 0; font-size: 1.1rem }\n"
    "figure { margin: 0; break-inside: avoid } figcaption b { color: #1c2430 }\n"
    ".plots, .maps { display: grid; gap: 1rem }\n"
    ".plots { grid-template-columns: repeat(auto-fit, minmax(18rem, 1fr)) }\n"
    ".maps { grid-template-columns: repeat(auto-fill, minmax(5.9rem, 1fr));\n"
    "  gap: .4rem; text-align: center } .maps a { text-decoration: none }\n"
    ".maps .tag { font-size: .7rem; padding: 0 .25rem }\n"
    "svg { display: block } svg text { font-size: 12px; fill: #566070 }\n"
    "table { border-collapse: collapse }\n"
    "th, td { text-align: left; padding: .15rem 1.5rem .15rem 0; border-bottom: 1px solid #e3e6eb "
    "}\n"
    "th { white-space: nowrap; vertical-align: top } summary { cursor: pointer; margin: .5rem 0 }\n"
    "blockquote { margin: 0; padding: .8rem 1rem; background: #f4f6f8 }\n"
    "a { color: #1b5aa0 } nav { display: flex; flex-wrap: wrap; gap: 0 1.2rem }\n"
    "pre { white-space: pre-wrap; user-select: all; padding: .8rem 1rem; background: #f4f6f8;\n"
    "  font-size: .85rem; text-indent: 2em hanging each-line }\n"
    ".wide { overflow-x: auto } .wide table { width: 100% } .wide div { max-width: 88vw }\n"
    ".wide td, .wide th { padding: .15rem .4rem } .wide .name { min-width: 9rem }\n"
    ".wide .name ~ td { white-space: nowrap }\n"
    "@media (max-width: 30rem) { h1 { font-size: 1.2rem }\n"
    "  .rows th, .rows td { display: block; padding-right: 0 } .rows th { border: 0 } }\n"
    "@media print { body { margin: 0; font-size: 11pt; print-color-adjust: exact }\n"
    "  nav { display: none } h2 { break-after: avoid } }\n";

static const char component_styles[] =
    ".tag, .key { border-radius: 3px; padding: 0 .35rem }\n"
    ".tag { white-space: nowrap; color: #1c2430; font-weight: 600 }\n"
    ".eye { background: #cfe3fb } .heart { background: #fbd0d9 } .muscle { background: #fddcb5 }\n"
    ".line { background: #f3eaa4 } .channel { background: #e2d6f5 }\n"
    ".brain { background: #cdeed6 } .other { background: #e3e6eb }\n"
    ".pick { cursor: pointer; white-space: nowrap } .pick input { accent-color: #c0362c;\n"
    "  margin: 0 .3rem 0 0; vertical-align: -2px } .pick:has(:checked) { color: #c0362c }\n"
    ".suggested { font-size: .9rem } .suggested li { margin: .2rem 0 } .labels { font-size: .9rem "
    "}\n"
    ".dipole { flex: 0 0 4.3rem; text-align: center; white-space: nowrap }\n"
    ".dipole g { fill: #1a7f4b; stroke: #1a7f4b; stroke-width: 6; stroke-linecap: round }\n"
    ".poor g { fill: #9aa3af; stroke: #9aa3af }\n"
    ".hinted { list-style: none; padding: 0 } .hinted li { margin: .3rem 0 }\n"
    ".card { border-top: 1px solid #c9ced6; padding: .6rem 0 .8rem; break-inside: avoid }\n"
    ".card:target h3 { background: #ffe9a8 }\n"
    ".card header { display: flex; flex-wrap: wrap; align-items: baseline; gap: 0 .8rem }\n"
    ".card h3 { margin: 0; font-size: 1.05rem; white-space: nowrap } .card p { margin: .2rem 0 }\n"
    ".card figcaption { font-size: 12px; line-height: 19px } .card text { font-size: 11px }\n"
    ".panels { display: flex; flex-wrap: wrap; gap: 0 1rem; align-items: center }\n"
    ".panels > .map { flex: 0 0 8rem; width: 8rem } .spectrum { flex: 1 1 8.5rem }\n"
    ".times { flex: 4 1 19rem } .hint { font-size: .9rem }\n"
    ".paper { fill: #f6f7f9 } .bars { fill: #6f9bc9 } .card line { stroke: #566070 }\n"
    ".shown { fill: #a9e0b8; background: #a9e0b8 } .out { fill: #e8590c66; background: #e8590c44 "
    "}\n"
    ".curve, .trace, .rule, .edge { fill: none; vector-effect: non-scaling-stroke }\n"
    ".curve { stroke: #2166ac; stroke-width: 1.5 } .rule { stroke: #dde1e7 }\n"
    ".trace { stroke: #1c2430; stroke-width: .7; stroke-linejoin: round }\n"
    ".edge { stroke: #566070; stroke-dasharray: 3 3 }\n"
    ".mid { text-anchor: middle } .end { text-anchor: end }\n"
    "@media print { .card { padding: .2rem 0 } .card .note { font-size: 8pt } }\n";

void html_text(struct context *cx, FILE *page, const char *text) {
    for (const char *at = text_as_utf8(cx, text); at && *at; at++)
        if (*at == '&' || *at == '<' || *at == '>' || *at == '"' || *at == '\'')
            fprintf(page, "&#%d;", *at);
        else
            fputc(*at, page);
}

void html_begin(struct context *cx, FILE *page, const char *title) {
    html_begin_scripted(cx, page, title, NULL);
}

void html_begin_scripted(struct context *cx, FILE *page, const char *title,
                         const struct html_script *script) {
    if (script)
        fprintf(page, "%s; script-src 'sha256-%s'\">\n<script>%s</script>\n", head, script->digest,
                script->text);
    else
        fprintf(page, "%s\">\n", head);
    fprintf(page, "<style>\n%s%s</style>\n<title>", styles, component_styles);
    html_text(cx, page, title);
    fputs("</title>\n</head>\n<body>\n<h1>", page);
    html_text(cx, page, title);
    fputs("</h1>\n", page);
}

void html_end(FILE *page) {
    fputs("</body>\n</html>\n", page);
}
