package standin

import "net/http"

func (a *API) routeResponses(mux *http.ServeMux) {}
