package standin

import "net/http"

func (a *API) routeMessages(mux *http.ServeMux) {}
