package web

import (
	"embed"
	"io/fs"
	"log/slog"
	"net"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/semaphore"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/query"
)

//go:embed page
var page embed.FS

// Figures serves the API and the dashboard.
type Figures struct {
	Config *config.Config
	DB     *query.DB
	Log    *slog.Logger
	// Loopback says that only this host can reach the address.
	Loopback bool
	// Kafka tells the lag. It may be nil.
	Kafka *ingest.Client
	// HasWorker says that the process counts too, so that the dashboard can tell which metrics it leaves out.
	HasWorker bool

	questions *query.Service
	sending   *semaphore.Weighted // in bytes
}

// OpenFigures prepares to serve at an address. It has connections of its own, so that no flush waits for one. Close its DB afterwards.
func OpenFigures(cfg *config.Config, log *slog.Logger, at net.Addr) (*Figures, error) {
	db, err := query.Open(cfg.ClickHouse)
	if err != nil {
		return nil, err
	}
	tcp, isTCP := at.(*net.TCPAddr)
	return &Figures{Config: cfg, DB: db, Log: log, Loopback: isTCP && tcp.IP.IsLoopback()}, nil
}

// keptShare is the part of memory.limit, as its divisor, for the answers that are kept.
const keptShare = 16

// AddTo adds the API's routes, and the dashboard's unless http.dashboard is off.
func (f *Figures) AddTo(mux *http.ServeMux, metrics prometheus.Registerer) {
	if f.exposed() {
		f.Log.Warn("http.addr is not loopback, so only the probes and /metrics are served; set http.token, or http.public")
		addRefusals(mux)
		return
	}
	f.questions = query.NewService(f.DB, f.Config.Flush.Interval, int(f.Config.Memory.Limit/keptShare))
	f.questions.Health.Kafka, f.questions.Health.SourceName = f.Kafka, f.Config.Kafka.SourceName
	f.sending = semaphore.NewWeighted(sendingBytes)
	f.addAPI(mux, metrics)
	if f.Config.HTTP.Dashboard {
		f.addDashboard(mux)
	}
}

func (f *Figures) addAPI(mux *http.ServeMux, metrics prometheus.Registerer) {
	requests := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "headcount_api_requests_total", Help: "Requests to the API, by question and status."}, []string{"question", "code"})
	metrics.MustRegister(requests)
	for _, q := range public() {
		ofQuestion := requests.MustCurryWith(prometheus.Labels{"question": q.Name})
		mux.Handle("GET "+apiPath+q.Name, promhttp.InstrumentHandlerCounter(ofQuestion, f.guardAPI(f.serveAPI(q))))
	}
	mux.Handle("GET "+apiPath+"openapi.json", f.guardAPI(serveDescription(f.Config.HTTP.Token != "")))
	mux.Handle("GET /api/", f.guardAPI(serveNoQuestion))
}

func (f *Figures) addDashboard(mux *http.ServeMux) {
	for _, q := range query.All {
		mux.Handle("GET /page/"+q.Name, f.guardPage(f.servePage(q)))
	}
	mux.Handle("GET /page/progress", f.guardPage(f.serveProgress))
	mux.Handle("GET /page/problems", f.guardPage(f.serveProblems))
	files, _ := fs.Sub(page, "page") // the name is valid
	mux.Handle("GET /", f.guardPage(http.FileServerFS(files).ServeHTTP))
}
