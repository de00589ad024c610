package notice

import (
	"context"
	"log/slog"
)

// Log writes the notice's text, with its id and any command that answers it.
func (n Notice) Log(ctx context.Context, log *slog.Logger) {
	level := slog.LevelWarn
	if n.Category == Informational || n.Category == Status {
		level = slog.LevelInfo
	}
	attrs := []slog.Attr{slog.String("id", n.ID)}
	if n.Command != "" {
		attrs = append(attrs, slog.String("command", n.Command))
	}
	log.LogAttrs(ctx, level, n.Text, attrs...)
}
