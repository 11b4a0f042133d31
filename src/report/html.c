#include "report/html.h"

#include "base/text.h"

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n"
    "<style>\n"
    "body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff;\n"
    "  max-width: 62rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }\n"
    "h1 { font-size: 1.5rem } h2 { font-size: 1.15rem; margin-top: 2rem }\n"
    ".verdict { border-left: 6px solid; border-radius: 4px; padding: .1rem 1rem }\n"
    ".verdict h2 { margin: .7rem 0 0 } .verdict p, .verdict ul { margin: .4rem 0 .7rem }\n"
    ".good { border-color: #1a7f4b; background: #ecf8f1 }\n"
    ".doubtful { border-color: #b7791f; background: #fdf6e4 }\n"
    ".bad { border-color: #c0362c; background: #fdeeec }\n"
    ".note, figcaption, dt { color: #566070; font-size: .85rem }\n"
    "dl { display: flex; flex-wrap: wrap; gap: .5rem 2.5rem }\n"
    "dd { margin: 0; font-size: 1.25rem }\n"
    "figure { margin: 0; break-inside: avoid } figcaption b { color: #1c2430 }\n"
    ".plots, .maps { display: grid; gap: 1rem }\n"
    ".plots { grid-template-columns: repeat(auto-fit, minmax(18rem, 1fr)) }\n"
    ".maps { grid-template-columns: repeat(auto-fill, minmax(6.8rem, 1fr)); text-align: center }\n"
    "svg { display: block } svg text { font-size: 12px; fill: #566070 }\n"
    "table { border-collapse: collapse }\n"
    "th, td { text-align: left; padding: .15rem 1.5rem .15rem 0; border-bottom: 1px solid #e3e6eb "
    "}\n"
    "th { white-space: nowrap; vertical-align: top } summary { cursor: pointer; margin: .5rem 0 }\n"
    "blockquote { margin: 0; padding: .8rem 1rem; background: #f4f6f8 }\n"
    "</style>\n<title>";

void html_text(struct context *cx, FILE *page, const char *text) {
    for (const char *at = text_as_utf8(cx, text); at && *at; at++)
        if (*at == '&' || *at == '<' || *at == '>' || *at == '"' || *at == '\'')
            fprintf(page, "&#%d;", *at);
        else
            fputc(*at, page);
}

void html_begin(struct context *cx, FILE *page, const char *title) {
    fputs(head, page);
    html_text(cx, page, title);
    fputs("</title>\n</head>\n<body>\n<h1>", page);
    html_text(cx, page, title);
    fputs("</h1>\n", page);
}

void html_end(FILE *page) {
    fputs("</body>\n</html>\n", page);
}
